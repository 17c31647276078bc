#include "features/kernels/kernels.hpp"

#include <fmt/ranges.h>

#include "base/error.hpp"
#include "features/kernels/baselines.hpp"
#include "features/kernels/role.hpp"
#include "features/kernels/wl_binned.hpp"
#include "features/kernels/wl_subtree.hpp"

namespace mechgraph {
namespace {

using enum GraphKernel::Reads;

constexpr std::array kernels{
    GraphKernel{paper_kernel,
                "The paper's kernel: histograms of binned node strengths, averaged over neighbours. It sees the shape "
                "of a graph, not its tokens.",
                wl_binned_map, describe_bin, wl_options},
    GraphKernel{"wl-no-edges", "Histograms of binned node strengths, with no averaging over neighbours.",
                wl_no_edges_map, describe_bin, wl_options},
    GraphKernel{"wl-shuffled", "The paper's kernel, with the first labels permuted within each graph.", wl_shuffled_map,
                describe_bin, wl_options},
    GraphKernel{"wl-triangular", "The paper's kernel on edges that point from the rarer token to the commoner.",
                wl_triangular_map, describe_directed_bin, wl_options},
    GraphKernel{"wl-directed", "The paper's kernel on edges that point from the earlier token to the later.",
                wl_directed_map, describe_directed_bin, wl_options},
    GraphKernel{"wl-subtree", "The standard Weisfeiler-Lehman subtree kernel, on tokens as labels.", wl_subtree_map,
                describe_subtree, wl_options},
    GraphKernel{"decoder", "The cosine of the features' decoder rows. It reads no graph.", decoder_map,
                describe_dimension, decoder},
    GraphKernel{"histogram", "How often the commonest tokens occur around a feature's activations.", histogram_map,
                describe_token},
    GraphKernel{"cooccurrence", "The matrix of edge weights, with nodes known only by their rank.", cooccurrence_map,
                describe_rank_pair},
    GraphKernel{"jaccard", "Intersection over union of the commonest tokens around a feature's activations.",
                token_set_map, describe_token, graph_only, Normalization::jaccard},
    GraphKernel{role_kernel, "Which tokens stand at, next to and around a feature's activations, weighted by surprise.",
                role_map, describe_role, role_options},
};

}  // namespace

Options KernelSettings::options() {
  return join({{choices_option("kernel.type", types, kernel_names(), fmt::to_string(fmt::join(kernel_names(), ", ")))},
               wl_options(),
               role_options(),
               {flag_option("kernel.save", save, "store the N x N matrix in the map file"),
                choice_option("kernel.solver", solver, {"auto", "gathered", "implicit"},
                              "gathered holds the matrix on rank 0, implicit nowhere; auto takes the faster one "
                              "that fits the memory")}});
}

void KernelSettings::check() const {
  if (save && solver == "implicit") bad_input("kernel.save needs the matrix, which kernel.solver implicit never forms");
}

Options KernelSettings::wl_options() {
  return {integer_option("kernel.iterations", iterations, 0, 100, "rounds of relabelling in the wl kernels"),
          integer_option("kernel.bins", bins, 1, 65'536, "labels in wl-binned and its variants")};
}

Options KernelSettings::role_options() {
  return {
      number_option("kernel.role-power", role_power, 0.1, 2, "role compares this power of the role graphs' scores")};
}

FeatureMap GraphKernel::map_all(const std::vector<FeatureGraph>& graphs, const KernelInputs& inputs) const {
  std::vector<std::vector<MapEntry>> rows(graphs.size());
#pragma omp parallel for schedule(dynamic, 32)
  for (std::size_t i = 0; i < graphs.size(); ++i) rows[i] = map(graphs[i], inputs);
  FeatureMap all;
  for (const std::vector<MapEntry>& row : rows) all.push_back(row);
  return all;
}

std::vector<std::string> kernel_names() {
  std::vector<std::string> names(kernels.size());
  std::ranges::transform(kernels, names.begin(), &GraphKernel::name);
  return names;
}

const GraphKernel& find_kernel(std::string_view name) {
  return kernels[find_choice(name, kernel_names())];
}

std::string main_kernel(const std::vector<std::string>& names) {
  return std::ranges::count(names, role_kernel) > 0 ? role_kernel : names.front();
}

std::vector<std::string> main_kernel_first(std::vector<std::string> names) {
  std::ranges::stable_partition(names, [](const std::string& name) { return name == role_kernel; });
  return names;
}

}  // namespace mechgraph
