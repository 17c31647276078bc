#include "features/results/settings.hpp"
#include "features/activations/activations.hpp"
#include "job/output.hpp"
#include "load/corpus/corpus_files.hpp"

namespace mechgraph {
namespace {

Option activations_option(RunSettings& run) {
  return path_option("activations", run.activations,
                     "a folder of activation parts, in place of model, dictionary and corpus");
}

Option health_option(RunSettings& run) {
  return flag_option("sae.check", run.health_check, "false goes on when the dictionary fails the health check");
}

Options input_options(RunSettings& run) {
  return join({run.model.options(), run.dictionary.options(), run.corpus.options()});
}

}  // namespace

Option report_text_option(std::optional<bool>& has_text) {
  return flag_option("report.text", has_text, "false leaves the corpus's contexts, words and labels out of the report");
}

RunSettings RunSettings::read(const Path& config) {
  RunSettings run;
  const Options options = run.options();
  const std::vector<Assignment> assignments = read_config(config).values;
  assign(assignments, options);
  for (const Assignment& value : assignments) {
    if (value.is_resolved)
      run.origins[value.name] = value.name.starts_with("corpus.") ? "the corpus" : "the dictionary";
  }
  return run;
}

Options RunSettings::source_options() {
  return join({{compute.precision_option()}, input_options(*this)});
}

Options RunSettings::analysis_options() {
  return join({{seed_option(seed)},
               select.options(),
               graph.options(),
               kernel.options(),
               cluster.options(),
               family.options(),
               motif.options()});
}

Options RunSettings::options() {
  return join({compute.options(),
               {activations_option(*this)},
               input_options(*this),
               {health_option(*this), integer_option("collect.round-tokens", round_tokens, 1, 1 << 24, "auto",
                                                     "tokens that a rank encodes between two parts, and the most that "
                                                     "a kill loses; auto is 65,536, or a minute's on a GPU")},
               analysis_options(),
               {report_text_option(report_text)}});
}

void RunSettings::check() const {
  select.check();
  kernel.check();
  if (activations.empty()) corpus.check();
  if (!activations.empty() && corpus.is_given()) bad_input("give --activations or a corpus, not both");
  if (!activations.empty() && !corpus.label_fields.empty())
    bad_input(
        "--activations bring their labels with them. Give --corpus.label-field to the command that collects them");
}

std::string RunSettings::as_config() const {
  RunSettings run = *this;
  const Options source = activations.empty()
                             ? join({run.source_options(), {health_option(run)}})
                             : join({{activations_option(run)}, run.model.options(), run.dictionary.options()});
  return format_config("run", "run", join({source, run.analysis_options(), {report_text_option(run.report_text)}}),
                       origins);
}

std::string RunSettings::graphs_fingerprint(const std::string& activations_fingerprint) const {
  RunSettings run = *this;
  return fingerprint_of(activations_fingerprint,
                        fingerprinted_run_options(join({run.select.options(), run.graph.options()})));
}

std::string RunSettings::motifs_fingerprint(const std::string& activations_fingerprint) const {
  RunSettings run = *this;
  return fingerprint_of(activations_fingerprint, join({{seed_option(run.seed)}, run.motif.options()}));
}

std::vector<Path> RunSettings::input_files() const {
  return activations.empty() ? list_corpus_files(corpus.paths).texts : activation_files(activations);
}

void RunSettings::take_source_from(const RunSettings& other) {
  compute.precision = other.compute.precision;
  model = other.model;
  dictionary = other.dictionary;
  corpus = other.corpus;
  health_check = other.health_check;
  activations = other.activations;
  origins = other.origins;
}

Options MovedWeights::options() {
  return {source_option("model.name", model, "the run's model, if it has moved"),
          source_option("sae.name", dictionary, "the run's dictionary, if it has moved or is not known")};
}

}  // namespace mechgraph
