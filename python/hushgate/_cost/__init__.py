"""What a program costs and gives away, from a rehearsal on sample inputs."""
