//! What the system's ICD loader is called, and where it looks.

use std::ffi::OsString;
use std::io;
use std::os::windows::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};

use windows_sys::Win32::Security::TokenIntegrityLevel;
use windows_sys::Win32::System::Registry::*;
use windows_sys::Win32::System::SystemServices::SECURITY_MANDATORY_MEDIUM_RID;
use windows_sys::core::PCWSTR;
use windows_sys::w;

use super::files::{last_authority, wide};

pub const LOADER: &str = "OpenCL.dll";
pub const HOW_TO_GET_A_LOADER: &str =
    "A graphics driver installs one. So does conda-forge's khronos-opencl-icd-loader, for its environment.";

const VENDORS: PCWSTR = w!(r"SOFTWARE\Khronos\OpenCL\Vendors");
/// The longest name of a value, with its zero.
const NAME_UNITS: usize = 16384;

/// The key in which a value named for each driver's library is 0 if that is to be loaded.
pub struct Registry(());

fn outcome(status: u32) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(status as i32)) }
}

impl Registry {
    pub fn of_loader() -> Option<Self> {
        Some(Self(()))
    }

    pub fn name(&self) -> &'static str {
        r"HKLM\SOFTWARE\Khronos\OpenCL\Vendors"
    }

    /// Each with whether it is turned on.
    pub fn drivers(&self) -> Vec<(PathBuf, bool)> {
        let mut key = null_mut();
        // SAFETY: the key's name ends in a zero, each call is told how much it may write, and the key is closed last.
        unsafe {
            if RegOpenKeyExW(HKEY_LOCAL_MACHINE, VENDORS, 0, KEY_READ, &mut key) != 0 {
                return Vec::new();
            }
            let value = |index| {
                let (mut name, mut units) = (vec![0; NAME_UNITS], NAME_UNITS as u32);
                let (mut kind, mut data, mut bytes) = (0, [0; 1024], 1024);
                let status = RegEnumValueW(
                    key,
                    index,
                    name.as_mut_ptr(),
                    &mut units,
                    null(),
                    &mut kind,
                    data.as_mut_ptr(),
                    &mut bytes,
                );
                (status == 0).then(|| {
                    (OsString::from_wide(&name[..units as usize]).into(), kind == REG_DWORD && data[..4] == [0; 4])
                })
            };
            let drivers = (0..).map_while(value).collect();
            RegCloseKey(key);
            drivers
        }
    }

    pub fn add(&self, library: &Path) -> io::Result<()> {
        let (name, on) = (wide(library), 0_u32);
        // SAFETY: the names end in zeros, and it reads the four bytes of `on`.
        outcome(unsafe {
            RegSetKeyValueW(HKEY_LOCAL_MACHINE, VENDORS, name.as_ptr(), REG_DWORD, (&raw const on).cast(), 4)
        })
    }

    pub fn remove(&self, library: &Path) -> io::Result<()> {
        // SAFETY: the names end in zeros.
        outcome(unsafe { RegDeleteKeyValueW(HKEY_LOCAL_MACHINE, VENDORS, wide(library).as_ptr()) })
    }

    /// The loader ignores its variables in a process that runs as an administrator.
    pub fn is_all_that_is_read(&self) -> bool {
        last_authority(TokenIntegrityLevel).is_some_and(|level| level > SECURITY_MANDATORY_MEDIUM_RID as u32)
    }
}
