//! The shape of a sum of products, which matrix products, convolutions and elementwise products share.

/// `batch` products of row-major matrices, `rows` by `inner` and `inner` by `columns`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bilinear {
    /// `[batch, rows, inner, columns]`
    pub sizes: [usize; 4],
    /// With a window, each right factor is stored as images, of which its columns are the patches.
    pub window: Option<Window>,
}

/// A kernel that slides over images, with no padding and no flip.
///
/// The right factor is `[batch][image][channel][y][x]`, the left `[batch][row][channel][y][x]`, and the
/// result `[batch][row][image][y][x]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    /// How many images each of the batch has.
    pub images: usize,
    /// Of an image, and of a kernel.
    pub channels: usize,
    /// Height and width.
    pub image: [usize; 2],
    /// Height and width, from 1 to the image's.
    pub kernel: [usize; 2],
    /// Down and across, from 1 on.
    pub stride: [usize; 2],
}

impl Window {
    /// The height and width of a result.
    pub fn output(&self) -> [usize; 2] {
        [0, 1].map(|axis| (self.image[axis] - self.kernel[axis]) / self.stride[axis] + 1)
    }
}

impl Bilinear {
    /// Of `[batch, rows, inner, columns]`.
    pub fn matrix(sizes: [usize; 4]) -> Self {
        Self { sizes, window: None }
    }

    /// Of `len` pairs.
    pub fn elementwise(len: usize) -> Self {
        Self::matrix([len, 1, 1, 1])
    }

    /// Of `batch` groups, each with `filters` kernels.
    pub fn convolution(batch: usize, filters: usize, window: Window) -> Self {
        let ([height, width], [rows, columns]) = (window.kernel, window.output());
        let inner = window.channels * height * width;
        Self {
            sizes: [batch, filters, inner, window.images * rows * columns],
            window: Some(window),
        }
    }

    /// The elements of the left factor, the right factor and the result.
    pub fn lens(&self) -> [usize; 3] {
        let [batch, rows, inner, columns] = self.sizes;
        let images = |w: Window| w.images * w.channels * w.image[0] * w.image[1];
        [rows * inner, self.window.map_or(inner * columns, images), rows * columns]
            .map(|len| batch * len)
    }

    /// Where a term's right factor lies, within one of the batch, is this plus [`Self::column_offset`].
    pub fn term_offset(&self, term: usize) -> usize {
        let Some(Window { image, kernel, .. }) = self.window else { return term * self.sizes[3] };
        let (channel, y) = (term / kernel[1] / kernel[0], term / kernel[1] % kernel[0]);
        (channel * image[0] + y) * image[1] + term % kernel[1]
    }

    /// See [`Self::term_offset`].
    pub fn column_offset(&self, column: usize) -> usize {
        let Some(window) = self.window else { return column };
        let (Window { channels, image, stride, .. }, [rows, columns]) = (window, window.output());
        let (number, y) = (column / columns / rows, column / columns % rows);
        (number * channels * image[0] + y * stride[0]) * image[1] + column % columns * stride[1]
    }

    /// Adds the product of `left` and `right` to `sums`, modulo 2^64, in a time that the shape decides.
    #[inline(always)]
    pub fn add_product(&self, left: &[u64], right: &[u64], sums: &mut [u64]) {
        assert_eq!([left.len(), right.len(), sums.len()], self.lens());
        let [batch, rows, inner, columns] = self.sizes;
        if sums.is_empty() || inner == 0 {
            return;
        }
        // Columns in strips, so that a strip of the right factor is gathered once and stays cached.
        let strip = ((1 << 15) / inner).max(8).min(columns);
        let terms: Vec<_> = (0..inner).map(|term| self.term_offset(term)).collect();
        let mut patches = zeroize::Zeroizing::new(vec![0; strip * inner]);
        let factors = left.chunks(rows * inner).zip(right.chunks(right.len() / batch));
        for ((left, right), sums) in factors.zip(sums.chunks_mut(rows * columns)) {
            for first in (0..columns).step_by(strip) {
                let patches = &mut patches[..strip.min(columns - first) * inner];
                for (column, patch) in (first..).zip(patches.chunks_exact_mut(inner)) {
                    let right = &right[self.column_offset(column)..];
                    patch.iter_mut().zip(&terms).for_each(|(word, at)| *word = right[*at]);
                }
                for (row, sums) in left.chunks_exact(inner).zip(sums.chunks_exact_mut(columns)) {
                    for (sum, patch) in sums[first..].iter_mut().zip(patches.chunks_exact(inner)) {
                        let mut total = *sum;
                        for (a, b) in row.iter().zip(patch) {
                            total = total.wrapping_add(a.wrapping_mul(*b));
                        }
                        *sum = total;
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_convolution_follows_its_definition() {
        let window =
            Window { images: 2, channels: 3, image: [6, 7], kernel: [2, 3], stride: [2, 3] };
        let shape = Bilinear::convolution(2, 4, window);
        let [left, right, mut sums] = shape.lens().map(|len| Vec::from_iter(1..=len as u64));
        assert_eq!((window.output(), sums.len()), ([3, 2], 2 * 4 * 2 * 3 * 2));
        shape.add_product(&left, &right, &mut sums);
        for (at, sum) in sums.iter().enumerate() {
            let (group, filter, image) = (at / 48, at / 12, at / 6 % 2);
            let mut expected = at as u64 + 1;
            for (channel, y, x) in (0..18).map(|term| (term / 6, term / 3 % 2, term % 3)) {
                let plane = (group * 2 + image) * 3 + channel;
                let pixel = right[(plane * 6 + at / 2 % 3 * 2 + y) * 7 + at % 2 * 3 + x];
                expected += left[((filter * 3 + channel) * 2 + y) * 3 + x] * pixel;
            }
            assert_eq!(*sum, expected);
        }
    }

    #[test]
    fn matrices_and_pairs_multiply() {
        let mut sums = [0; 2];
        Bilinear::matrix([1, 1, 2, 2]).add_product(&[1, u64::MAX], &[3, 4, 5, 2], &mut sums);
        Bilinear::elementwise(2).add_product(&[2, 3], &[10, 100], &mut sums);
        assert_eq!(sums, [18, 302]);
    }
}
