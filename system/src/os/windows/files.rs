//! Who may read and change a file.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{GENERIC_READ, HANDLE, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::*;
use windows_sys::Win32::Storage::FileSystem::*;
use windows_sys::w;

/// Stands for the process's own token.
const OWN_TOKEN: HANDLE = -4_isize as HANDLE;

/// Room for a security descriptor that has only an owner, or for a token's record of one.
type Record = [usize; 32];

/// Text as Windows takes it.
pub(super) fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// Lends the security identifier that starts one of the token's records.
fn with_identifier<T>(class: TOKEN_INFORMATION_CLASS, work: impl FnOnce(PSID) -> T) -> Option<T> {
    let (mut record, mut bytes) = (Record::default(), 0);
    // SAFETY: it writes no more than the record.
    let status = unsafe {
        GetTokenInformation(OWN_TOKEN, class, record.as_mut_ptr().cast(), size_of::<Record>() as u32, &mut bytes)
    };
    (status != 0).then(|| work(record[0] as PSID))
}

/// The last number of such an identifier.
pub(super) fn last_authority(class: TOKEN_INFORMATION_CLASS) -> Option<u32> {
    // SAFETY: the identifier is valid, and has at least one number.
    with_identifier(class, |it| unsafe { *GetSidSubAuthority(it, u32::from(*GetSidSubAuthorityCount(it)) - 1) })
}

/// What tells this process's user from the machine's others.
pub fn user_id() -> u32 {
    last_authority(TokenUser).unwrap_or_default()
}

/// Whether it is this user's. What is made in a private folder inherits that no other can change it.
pub fn is_private_file(file: &File) -> bool {
    let (mut record, mut bytes, mut owner, mut is_default) = (Record::default(), 0, null_mut(), 0);
    let (descriptor, room) = (record.as_mut_ptr().cast(), size_of::<Record>() as u32);
    // SAFETY: the first call writes no more than the record, in which the second finds a valid identifier.
    unsafe {
        GetKernelObjectSecurity(file.as_raw_handle(), OWNER_SECURITY_INFORMATION, descriptor, room, &mut bytes) != 0
            && GetSecurityDescriptorOwner(descriptor, &mut owner, &mut is_default) != 0
            && !owner.is_null()
            // What an administrator makes belongs to all of them.
            && [TokenUser, TokenOwner].into_iter().any(|class| with_identifier(class, |it| EqualSid(it, owner) != 0) == Some(true))
    }
}

/// As [`is_private_file`].
pub fn is_private_folder(path: &Path) -> bool {
    File::options().read(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path).is_ok_and(|it| is_private_file(&it))
}

/// Makes it and its parents. One that exists is left as it is, so it may not be private.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    // Only its owner, the system and administrators have rights, which its files inherit.
    let (rights, mut descriptor) = (w!("D:P(A;OICI;FA;;;S-1-3-4)(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)"), null_mut());
    // SAFETY: the texts end in zeros, and the descriptor is freed after its one use.
    unsafe {
        if ConvertStringSecurityDescriptorToSecurityDescriptorW(rights, SDDL_REVISION_1, &mut descriptor, null_mut())
            == 0
        {
            return Err(io::Error::last_os_error());
        }
        let length = size_of::<SECURITY_ATTRIBUTES>() as u32;
        let attributes = SECURITY_ATTRIBUTES { nLength: length, lpSecurityDescriptor: descriptor, bInheritHandle: 0 };
        let failure = (CreateDirectoryW(wide(path).as_ptr(), &attributes) == 0).then(io::Error::last_os_error);
        LocalFree(descriptor);
        failure.filter(|_| !path.is_dir()).map_or(Ok(()), Err)
    }
}

/// Fails if it exists. It is as private as its folder.
pub fn create_private_file(path: &Path) -> io::Result<File> {
    File::create_new(path)
}

/// A file has the rights of its folder.
pub fn let_everyone_read(_: &File) -> io::Result<()> {
    Ok(())
}

pub fn let_everyone_read_new_files() {}

/// Opens a file to read, and if that is allowed to change its times.
pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::options().access_mode(GENERIC_READ | FILE_WRITE_ATTRIBUTES).open(path).or_else(|_| File::open(path))
}

/// There is no `perf` here.
pub fn open_perf_map() -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Where the user's programs keep their caches.
pub fn cache_folder() -> Option<PathBuf> {
    std::env::var_os("LOCALAPPDATA").map(PathBuf::from).filter(|path| path.is_absolute())
}

/// The whole path of a file that exists, in a form that any ICD loader takes. They read it in the system's code page,
/// so one that is not ASCII gets its short form, if the disk keeps those.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let path = path.metadata().and_then(|_| std::path::absolute(path))?;
    let mut short = vec![0; 1 << 15];
    // SAFETY: the path ends in a zero, and the call is told how much it may write.
    let length = unsafe { GetShortPathNameW(wide(&path).as_ptr(), short.as_mut_ptr(), short.len() as u32) };
    let short = short.get(..length as usize).filter(|it| !it.is_empty() && !path.as_os_str().is_ascii());
    Ok(short.map_or(path, |it| OsString::from_wide(it).into()))
}

/// The path that these bytes spell in UTF-8, or none.
pub fn path_from_bytes(bytes: &[u8]) -> &Path {
    str::from_utf8(bytes).unwrap_or_default().as_ref()
}
