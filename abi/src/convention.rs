//! The calling convention of generated code. On x86-64 it is System V's on every system, so that the back ends know one.

/// Gives functions that convention, or with `type` a function pointer.
#[cfg(target_arch = "x86_64")]
#[macro_export]
macro_rules! native {
    (type $parameters:tt $(-> $result:ty)?) => { unsafe extern "sysv64" fn $parameters $(-> $result)? };
    ($($(#[$more:meta])* $public:vis fn $name:ident $parameters:tt $(-> $result:ty)? $body:block)*) => {
        $($(#[$more])* $public extern "sysv64" fn $name $parameters $(-> $result)? $body)*
    };
    ($(#[$more:meta])* unsafe fn $name:ident $parameters:tt -> $result:ty $body:block) => {
        $(#[$more])* unsafe extern "sysv64" fn $name $parameters -> $result $body
    };
}

/// Gives functions that convention, or with `type` a function pointer.
#[cfg(not(target_arch = "x86_64"))]
#[macro_export]
macro_rules! native {
    (type $parameters:tt $(-> $result:ty)?) => { unsafe extern "C" fn $parameters $(-> $result)? };
    ($($(#[$more:meta])* $public:vis fn $name:ident $parameters:tt $(-> $result:ty)? $body:block)*) => {
        $($(#[$more])* $public extern "C" fn $name $parameters $(-> $result)? $body)*
    };
    ($(#[$more:meta])* unsafe fn $name:ident $parameters:tt -> $result:ty $body:block) => {
        $(#[$more])* unsafe extern "C" fn $name $parameters -> $result $body
    };
}
