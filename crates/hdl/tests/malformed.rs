//! JSON that Yosys should never write. Sound designs are tested from Python, against simulators.

use serde_json::{Value, json};

/// One cell between the input `a`, with nets 2 and 3, and an output with net 4.
fn outcome(output: (&str, u64), kind: &str, parameters: Value, pins: Value) -> Result<(), String> {
    let module = json!({
        "attributes": {"top": "1"},
        "ports": {
            "a": {"direction": "input", "bits": [2, 3]},
            output.0: {"direction": "output", "bits": [output.1]},
        },
        "cells": {
            "x": {"type": kind, "attributes": {}, "parameters": parameters, "connections": pins},
        },
        "netnames": {},
    });
    let text = json!({"modules": {"top": module}}).to_string();
    hushgate_hdl::synthesize(text.as_bytes(), &[]).map(drop).map_err(|refusal| refusal.0)
}

#[test]
fn pins_that_do_not_fit_together_are_refused() {
    let pins = json!({"A": [2], "B": [3], "Y": [4], "Q": [5]});
    for kind in ["$mux", "$pmux", "$bwmux", "$dlatch", "$dff", "$adffe", "$aldff", "$mem_v2"] {
        let error = outcome(("y", 4), kind, json!({"WR_PORTS": "1"}), pins.clone()).unwrap_err();
        assert!(error.ends_with(&format!("the pins of a {kind} do not fit together")), "{error}");
    }
}

#[test]
fn a_result_drives_its_nets_whatever_its_declared_direction() {
    let error = outcome(("y", 4), "$not", json!({}), json!({"A": [2], "Y": ["0"]})).unwrap_err();
    assert!(error.contains("two drivers"), "{error}");
}

#[test]
fn a_port_that_no_file_could_hold_is_refused() {
    let with = |port| outcome(port, "$not", json!({}), json!({"A": [2], "Y": [4]}));
    let longest = "y".repeat(1024);
    let too_long = format!("{longest}y");
    assert_eq!([with((&longest, 4)), with(("y", 9))], [Ok(()), Ok(())]);
    for name in ["", "\n", &too_long] {
        assert!(with((name, 4)).unwrap_err().contains("a port's name"));
    }
    for net in [1 << 31, u64::MAX] {
        assert!(with(("y", net)).unwrap_err().contains("cannot be read"));
    }
}
