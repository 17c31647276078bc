#include "features/pipeline/settings.hpp"

#include "base/ini.hpp"
#include "storage/run_folder.hpp"

namespace mechgraph {
namespace {

Option activations_option(RunSettings& run) {
  return path_option("activations", run.activations,
                     "a folder of activation parts, in place of model, dictionary and corpus");
}

Options input_options(RunSettings& run) {
  return join({run.model.options(), run.dictionary.options(), run.corpus.options()});
}

}  // namespace

RunSettings RunSettings::read(const Path& config) {
  RunSettings run;
  const Options options = run.options();
  assign(read_ini(config), options);
  return run;
}

Options RunSettings::source_options() {
  return join({{compute.precision_option()}, input_options(*this)});
}

Options RunSettings::analysis_options() {
  return join(
      {{seed_option(seed)}, select.options(), graph.options(), kernel.options(), cluster.options(), family.options()});
}

Options RunSettings::options() {
  return join({compute.options(),
               {activations_option(*this)},
               input_options(*this),
               {integer_option("collect.round-tokens", round_tokens, 1, 1 << 24,
                               "tokens that a rank encodes between two parts: the most that a kill loses")},
               analysis_options()});
}

void RunSettings::check() const {
  select.check();
  graph.check();
  kernel.check();
  if (activations.empty()) corpus.check();
}

std::string RunSettings::as_config() const {
  RunSettings run = *this;
  const Options source = activations.empty()
                             ? run.source_options()
                             : join({{activations_option(run)}, run.model.options(), run.dictionary.options()});
  return "# Repeat this run with: mechgraph run --config config.ini --out FOLDER\n" +
         format_ini(join({source, run.analysis_options()}));
}

std::string RunSettings::graphs_fingerprint(const std::string& activations_fingerprint) const {
  RunSettings run = *this;
  return fingerprint_of(activations_fingerprint, join({run.select.options(), run.graph.options()}));
}

}  // namespace mechgraph
