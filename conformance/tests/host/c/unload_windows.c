// A program of its own, which loads the scenarios as a plug-in and so is not linked to the ICD loader itself.
#include <windows.h>

static HMODULE run(const char *plugin, const char *scenario) {
    HMODULE module = LoadLibraryA(plugin);
    if (!module) ExitProcess(2);
    ((void (*)(void))GetProcAddress(module, scenario))();
    return module;
}

// The arguments are the plug-in and the driver.
int main(int count, char **words) {
    const char *scenarios[] = {"builds_runs_and_releases", "work_goes_on_without_a_wait"};
    for (int round = 0; round < 4; round++) {
        FreeLibrary(run(words[1], scenarios[round % 2]));
        // This gives up the holds that loaders have left, and any thread that outlived its code would crash.
        for (int i = 0; i < 4; i++) FreeLibrary(GetModuleHandleA(words[2]));
        Sleep(20);
        if (!GetModuleHandleA(words[2])) return 1;
    }
    run(words[1], "leaves_work_for_the_detach");
}
