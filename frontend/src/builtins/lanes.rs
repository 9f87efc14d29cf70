//! Writes the overloads that `each` adds, which call the scalar function once for each lane.

use super::{Overload, Ty};

pub(super) fn definition(overload: Overload) -> String {
    let (name, result) = (overload.name(), overload.result());
    let lanes = result.shape().map_or(1, |(_, lanes)| lanes);
    let each_lane = |item: &dyn Fn(u8) -> String| (0..lanes).map(item).collect::<Vec<_>>().join(", ");
    let params = || overload.params().enumerate();

    let (mut before, mut after) = (String::new(), String::new());
    for (index, param) in params() {
        if let (Ty::Pointer { to, .. }, Some((element, _))) = (param, param.shape()) {
            let outputs = each_lane(&|lane| format!("out{index}_{lane}"));
            before += &format!("{} {outputs};\n", Ty::number(element, 1));
            after += &format!("*p{index} = ({to})({outputs});\n");
        }
    }
    let calls = each_lane(&|lane| {
        let args: Vec<_> = params().map(|(index, param)| argument(index, param, lane)).collect();
        format!("{name}({})", args.join(", "))
    });
    let params = params().map(|(index, param)| format!("{param} p{index}")).collect::<Vec<_>>().join(", ");
    format!("{result} {name}({params}) {{\n{before}{result} result = ({result})({calls});\n{after}return result;\n}}\n")
}

fn argument(index: usize, param: Ty, lane: u8) -> String {
    match (param, param.shape()) {
        (Ty::Pointer { .. }, _) => format!("&out{index}_{lane}"),
        (_, Some((_, 2..))) => format!("p{index}.s{lane:x}"),
        _ => format!("p{index}"),
    }
}
