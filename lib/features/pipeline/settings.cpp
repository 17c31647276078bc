#include "features/pipeline/settings.hpp"

#include "base/ini.hpp"

namespace mechgraph {
namespace {

Option activations_option(RunSettings& run) {
  return path_option("activations", run.activations,
                     "a folder of activation parts, in place of model, dictionary and corpus");
}

Options source_options(RunSettings& run) {
  return join({run.model.options(), run.dictionary.options(), run.corpus.options()});
}

Options analysis_options(RunSettings& run) {
  return join({{seed_option(run.seed)},
               run.select.options(),
               run.graph.options(),
               run.kernel.options(),
               run.cluster.options()});
}

}  // namespace

Options RunSettings::options() {
  return join({compute.options(), {activations_option(*this)}, source_options(*this), analysis_options(*this)});
}

void RunSettings::check() const {
  select.check();
  graph.check();
  if (activations.empty()) corpus.check();
}

std::string RunSettings::as_config() const {
  RunSettings run = *this;
  const Options source = activations.empty() ? join({{run.compute.precision_option()}, source_options(run)})
                                             : Options{activations_option(run)};
  return "# Repeat this run with: mechgraph run --config config.ini --out FOLDER\n" +
         format_ini(join({source, analysis_options(run)}));
}

MapRecipe RunSettings::map_recipe(const std::string& kernel_name) const {
  return {&find_kernel(kernel_name), graph, kernel, cluster, seed};
}

}  // namespace mechgraph
