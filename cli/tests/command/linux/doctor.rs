//! `davit doctor`, with the loader pointed at a folder of the test's own.

use std::process::Command;

use davit_conformance::{library, succeed};

use crate::{Installation, assert_fails};

fn registered() -> Installation {
    let installation = Installation::new(Some("lib"));
    succeed(&mut installation.davit(&["install", "--vendors", "vendors"]));
    installation
}

fn doctor(installation: &Installation) -> Command {
    let mut doctor = installation.davit(&["doctor"]);
    doctor.env("OPENCL_VENDOR_PATH", installation.path("vendors")).env_remove("OCL_ICD_VENDORS");
    doctor
}

#[test]
fn a_kernel_runs_when_all_is_well() {
    let installation = registered();
    installation.write("vendors/other.icd", "/gone/libother.so\n");
    let report = succeed(&mut doctor(&installation));
    assert!(report.contains("a kernel ran on Davit") && report.contains("other.icd is stale"), "{report}");
    for place in [library().as_os_str(), "davit.icd".as_ref()] {
        assert!(succeed(doctor(&installation).env("OCL_ICD_VENDORS", place)).contains("a kernel ran on Davit"));
    }
}

#[test]
fn a_stale_file_is_named() {
    let installation = registered();
    for text in ["/gone/libdavit.so\n".into(), format!("{}\r\n", library().display()), String::new()] {
        installation.write("vendors/davit.icd", text);
        assert_fails(doctor(&installation).output().unwrap(), 1, "vendors/davit.icd is stale");
    }
}

#[test]
fn an_overriding_variable_is_named() {
    let output = doctor(&registered()).env("OCL_ICD_VENDORS", "tmp").output().unwrap();
    assert_fails(output, 1, "OCL_ICD_VENDORS overrides /etc/OpenCL/vendors, and tmp does not name Davit");
}

#[test]
fn a_loader_that_cannot_be_opened_is_named() {
    let installation = registered();
    installation.write("lib/libOpenCL.so.1", "");
    let output = doctor(&installation).env("LD_LIBRARY_PATH", installation.path("lib")).output().unwrap();
    assert_fails(output, 1, "ocl-icd-libopencl1");
}
