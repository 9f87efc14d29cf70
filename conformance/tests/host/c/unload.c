// A program of its own, which loads the scenarios as a plug-in and so is not linked to the ICD loader itself.
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

// The arguments are the plug-in and the driver.
int main(int count, char **words) {
    const char *scenarios[] = {"builds_runs_and_releases", "work_goes_on_without_a_wait"};
    for (int round = 0; round < 4; round++) {
        void *plugin = dlopen(words[1], RTLD_NOW);
        if (!plugin) return fputs(dlerror(), stderr), 1;
        ((void (*)(void))dlsym(plugin, scenarios[round % 2]))();
        dlclose(plugin);
        // Some loaders give up their hold on the driver as they go. For those that do not, this does it.
        void *driver = dlopen(words[2], RTLD_NOW | RTLD_NOLOAD);
        if (driver) dlclose(driver), dlclose(driver);
        // Any thread or fork handler that outlived its code would crash now.
        usleep(20000);
        if (fork() == 0) _exit(0);
    }
}
