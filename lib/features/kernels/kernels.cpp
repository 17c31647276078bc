#include "features/kernels/kernels.hpp"

#include <fmt/ranges.h>

#include "features/kernels/role.hpp"
#include "features/kernels/wl_binned.hpp"

namespace mechgraph {
namespace {

constexpr std::array kernels{
    GraphKernel{"wl-binned",
                "The paper's kernel: histograms of binned node strengths, averaged over neighbours. It sees the shape "
                "of a graph, not its tokens.",
                wl_binned_map, true},
    GraphKernel{"role", "Which tokens stand at, next to and around a feature's activations, weighted by surprise.",
                role_map, false},
};

std::vector<std::string> kernel_names() {
  std::vector<std::string> names(kernels.size());
  std::ranges::transform(kernels, names.begin(), &GraphKernel::name);
  return names;
}

}  // namespace

Options KernelSettings::options() {
  return join({{choices_option("kernel.type", types, kernel_names(), fmt::to_string(fmt::join(kernel_names(), ", ")))},
               wl_options(),
               {flag_option("kernel.save", save, "store the N x N matrix in the map file"),
                choice_option("kernel.solver", solver, {"auto", "gathered"},
                              "auto, or gathered: the whole matrix on rank 0")}});
}

Options KernelSettings::wl_options() {
  return {integer_option("kernel.iterations", iterations, 0, 100, "rounds of relabelling in wl-binned"),
          integer_option("kernel.bins", bins, 1, 65'536, "labels in wl-binned")};
}

const GraphKernel& find_kernel(std::string_view name) {
  return kernels[find_choice(name, kernel_names())];
}

}  // namespace mechgraph
