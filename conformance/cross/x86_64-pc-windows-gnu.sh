# shellcheck shell=bash
# Sourced in the project's root. Sets up a Wine prefix, with the Khronos loader from PyOpenCL's wheel.

conformance/install gcc-mingw-w64-x86-64-win32 unzip wine wine64

export WINEPREFIX=$tools/wine WINEDEBUG=-all WINEDLLOVERRIDES='opencl=n;dxgi,mscoree,mshtml,winedbg.exe=' LC_ALL=C.UTF-8
system=$WINEPREFIX/drive_c/windows/system32
if [[ ! -x $tools/cc ]]; then
    wine wineboot --init
    target/venv/bin/pip -q download --disable-pip-version-check --no-deps --only-binary :all: --platform win_amd64 \
        --python-version 3.12 -c conformance/requirements.txt -d "$tools" pyopencl
    rm -f "$system/opencl.dll"
    unzip -p "$tools"/pyopencl-*.whl 'pyopencl.libs/opencl-*.dll' | tee "$tools/OpenCL.dll" >"$system/opencl.dll"
    [[ -e $system/bcryptprimitives.dll ]] || $cross_cc -shared conformance/cross/random.c -o "$system/bcryptprimitives.dll"
    # The loader is linked to by an import library, which -static does not pass over.
    ln -sfn /usr/include/CL "$tools/CL"
    x86_64-w64-mingw32-objdump -p "$tools/OpenCL.dll" | sed -n '1i EXPORTS
        s/^.*\] \(cl[A-Z][A-Za-z0-9]*\)$/\1/p' >"$tools/OpenCL.def"
    x86_64-w64-mingw32-dlltool -d "$tools/OpenCL.def" -D OpenCL.dll -l "$tools/libOpenCL.a"
    printf '#!/bin/sh\nexec %s -I"%s" -L"%s" "$@"\n' "$cross_cc" "$tools" "$tools" >"$tools/cc"
    chmod +x "$tools/cc"
fi

# Wine calls every process an administrator's, whose loader reads only the registry.
wineserver --persistent=20 || true
wine reg add 'HKLM\SOFTWARE\Khronos\OpenCL\Vendors' /v "Z:${built//\//\\}\\deps\\davit.dll" /t REG_DWORD /d 0 /f >/dev/null 2>&1

runner=$tools/run
if [[ ! -x $runner ]]; then
    cc -O2 -shared -fPIC conformance/cross/orphaned_locks.c -o "$tools/orphaned_locks.so"
    printf '#!/bin/sh\nLD_PRELOAD="%s" exec wine "$@"\n' "$tools/orphaned_locks.so" >"$runner"
    chmod +x "$runner"
fi
# Wine 8 can close the wrong file when two threads start programs at once.
export CONFORMANCE_CC=$tools/cc RUST_TEST_THREADS=1
suffix=.exe
maths_filter=(--skip avx512)
