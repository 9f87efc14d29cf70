//! `davit build --emit remarks`, and the chief one in a profile.

use davit_conformance::succeed;

use crate::Installation;

/// `body` is the file's second line. Each text follows the start of a remark about that line or the first.
#[track_caller]
fn assert_remarks(body: &str, said: &[&str], unsaid: &[&str]) {
    let installation = Installation::new(None);
    installation.write(
        "k.cl",
        format!("kernel void k(global float *a, global int *b, int n) {{ int i = get_global_id(0);\n{body} }}"),
    );
    let remarks = succeed(&mut installation.davit(&["build", "k.cl", "--emit", "remarks", "--target", "x86-64-v3"]));
    assert!(remarks.lines().all(|line| line.starts_with("k.cl:")), "{remarks}");
    said.iter().for_each(|text| assert!(remarks.contains(text), "no {text} in:\n{remarks}"));
    unsaid.iter().for_each(|text| assert!(!remarks.contains(text), "{text} in:\n{remarks}"));
}

#[test]
fn a_plain_kernel_has_only_good_news() {
    assert_remarks(
        "a[i] = sqrt(a[i]);",
        &["k.cl:1:13: 'k' runs ", " work-items at a time along dimension 0"],
        &["k.cl:2"],
    );
}

#[test]
fn slow_accesses_are_named_at_their_places() {
    assert_remarks(
        "a[i] = sin(a[b[i]]);",
        &["k.cl:2:13: gather: neighbouring work-items may read far apart"],
        &["scatter"],
    );
    assert_remarks(
        "a[i * 9] = sin((float)b[i]);",
        &["scatter: neighbouring work-items write 36 bytes apart"],
        &["gather"],
    );
    assert_remarks("atomic_inc(b + (int)sin(a[i]));", &["k.cl:2:1: lane by lane: work-items take turns"], &[]);
}

#[test]
fn each_loop_says_how_it_runs() {
    let escape = "float x = a[i]; int j = 0; while (x < 9 && j < n) x = x * x + 1, j++; b[i] = j;";
    assert_remarks(escape, &["k.cl:2:", "until the last of them leaves it"], &[]);
    assert_remarks(
        "for (int j = 0; j < n; j++) b[i * n + j] *= 3;",
        &["one work-item at a time", "rounds at a time"],
        &[],
    );
    let chain = "for (int j = 1; j < n; j++) a[j] = a[j - 1] * 0.5f + a[j];";
    assert_remarks(chain, &["k.cl:2:", ": the loop is not vectorised: "], &["rounds at a time"]);
}

#[test]
fn spills_and_refusals_are_explained() {
    let crowded = "float x[40]; _Pragma(\"unroll\") for (int j = 0; j < 40; j++) x[j] = a[i + j * n]; \
        for (int r = 0; r < n; r++) _Pragma(\"unroll\") for (int j = 0; j < 40; j++) x[j] = x[j] * x[(j + 7) % 40] + 1; \
        _Pragma(\"unroll\") for (int j = 0; j < 40; j++) a[i + j * n] = x[j];";
    assert_remarks(crowded, &["spills: about ", "there are 16 registers"], &[]);
    assert_remarks("while (atomic_add(b, 0) != i); atomic_inc(b);", &["cannot share vectors, since a loop waits"], &[]);
}

#[test]
fn a_profile_has_the_chief_remark_also_from_the_cache() {
    let installation = Installation::with_launcher();
    installation
        .write("kernels.cl", "kernel void k(global float *a) { int i = get_global_id(0);\na[i] = sin(a[(int)a[i]]); }");
    for _ in 0..2 {
        let mut run = installation.davit(&["run", "--profile"]);
        let table = run.args(installation.launch("k")).output().unwrap().stderr;
        let table = String::from_utf8(table).unwrap();
        assert!(
            table.lines().any(|line| line.starts_with("k ") && line.contains("kernels.cl:2:13: gather")),
            "{table}"
        );
    }
}
