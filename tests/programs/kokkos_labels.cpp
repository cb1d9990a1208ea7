// Kokkos on the CPU, whose kernels each launch one on the stand-in driver. It prints its fences.
#include <Kokkos_Core.hpp>
#include <cstdio>
#include <cuda.h>

static int fences;
static CUfunction function;

// It takes the place of the library's own, for the library too. The CPU needs none.
void Kokkos::fence()
{
    fences++;
}

static void launch()
{
    cuLaunchKernel(function, 8, 1, 1, 128, 1, 1, 0, nullptr, nullptr, nullptr);
}

int main(int argc, char **argv)
{
    CUmodule module;
    cuInit(0);
    cuModuleLoadData(&module, "");
    cuModuleGetFunction(&function, module, "shared_by_all");
    Kokkos::ScopeGuard guard(argc, argv);
    for (int step = 0; step < 30; step++) {
        Kokkos::Profiling::pushRegion("step");
        Kokkos::parallel_for("flux", 1, [](int) { launch(); });
        double energy;
        Kokkos::parallel_reduce(
            "energy", 1, [](int, double &) { launch(); }, energy);
        launch();
        Kokkos::fence();
        Kokkos::Profiling::popRegion();
    }
    printf("%d fences\n", fences);
}
