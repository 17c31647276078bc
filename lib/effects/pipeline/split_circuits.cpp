#include "effects/pipeline/split_circuits.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "circuits/pipeline/evaluate.hpp"
#include "effects/results/profile_overlap.hpp"
#include "io/published_paths.hpp"

namespace mechgraph {
namespace {

/// The heads and MLPs that edges come from. Circuits that are yet to be found may use any.
std::set<Index> sources_of(const GivenCircuits& given) {
  const EdgeGraph& graph = given.experiment.graph();
  const Circuit used = given.circuits.empty() ? given.experiment.allowed() : union_of(graph, given.circuits);
  std::set<Index> sources;
  for (const Index edge : used.edges()) sources.insert(graph.source_of(edge));
  sources.erase(0);
  return sources;
}

bool covers_a_source(const PretrainedDictionary& dictionary, const GivenCircuits& given) {
  const auto is_its_hook = [&](Index source) {
    return hook_of_source(given.experiment.graph(), source) == dictionary.recipe.hook;
  };
  return !dictionary.config.d_out && std::ranges::any_of(sources_of(given), is_its_hook);
}

/// Such as "a, b and 3 more".
std::string first_few(const std::vector<std::string>& names) {
  constexpr std::size_t shown = 6;
  const std::string first = fmt::to_string(fmt::join(std::span(names).first(std::min(shown, names.size())), ", "));
  return names.size() <= shown ? first : fmt::format("{} and {} more", first, names.size() - shown);
}

}  // namespace

SplitCircuits::SplitCircuits(const Communicator& comm, const Device& device, const std::vector<Path>& paths,
                             const SplitSettings& settings)
    : comm_(comm),
      device_(device),
      settings_(settings),
      given_(comm, device, paths, settings.given),
      dictionaries_(comm, settings.dictionaries, given_.experiment.settings().model, settings.given.any_model,
                    [this](const PretrainedDictionary& dictionary) { return covers_a_source(dictionary, given_); }) {
  Experiment& experiment = given_.experiment;
  if (!settings.is_partial) comm.agree([&] { require_cover(sources_of(given_)); });
  dictionaries_.note_other_start(experiment.settings().task.prepend_bos == true);
  experiment.reserve(dictionaries_.bytes_on(device) + EdgeSplitter::weight_bytes(dictionaries_.model().architecture),
                     "the dictionaries");
  if (const std::optional<Index> limit = settings.prompts.limit()) experiment.draw_at_most(limit);

  ExperimentSettings resolved = experiment.settings();
  Json inputs{dictionaries_.fingerprint(),
              experiment.task().fingerprint(),
              resolved.ablation,
              (~experiment.allowed()).edges(),
              given_.seen_hashes(Split::train),
              given_.seen_hashes(Split::validation),
              settings.steps};
  for (const Circuit& circuit : given_.circuits) inputs.push_back(circuit.edges());
  fingerprint_ = fingerprint_of(inputs.dump(), join({without(resolved.task.options(), {"task", "task.check"}),
                                                     settings_.prompts.options(""),
                                                     {resolved.compute.precision_option()}}));
}

void SplitCircuits::require_cover(const std::set<Index>& sources) const {
  std::vector<std::string> nodes;
  std::vector<std::string> hooks;
  for (const Index source : sources) {
    if (dictionary_of(source)) continue;
    nodes.push_back(graph().node_name(source));
    const std::string hook = hook_of_source(graph(), source).name();
    if (hooks.empty() || hooks.back() != hook) hooks.push_back(hook);
  }
  if (nodes.empty()) return;
  bad_input(
      "no dictionary covers the circuit's nodes {}. They need autoencoders of {}, which `mechgraph train --sae.hook` "
      "makes. "
      "With --partial, all that those nodes write counts as error",
      first_few(nodes), first_few(hooks));
}

std::vector<Path> SplitCircuits::input_files() const {
  std::vector<Path> files = dictionaries_.input_files();
  std::ranges::copy(given_.experiment.settings().input_files(), std::back_inserter(files));
  for (const CircuitFile& file : given_.files) files.push_back(file.path());
  return files;
}

std::optional<Index> SplitCircuits::dictionary_of(Index source) const {
  if (source == 0) return std::nullopt;
  const auto& members = dictionaries_.members();
  const auto found = std::ranges::find(members, hook_of_source(graph(), source), &ChosenDictionaries::Member::hook);
  return found == members.end() ? std::nullopt : std::optional(found - members.begin());
}

Index SplitCircuits::terms_of(Index source) const {
  if (source == 0) return dictionaries_.model().architecture.vocabulary;
  const std::optional<Index> dictionary = dictionary_of(source);
  return dictionary ? dictionaries_.members()[*dictionary].dictionary.config.d_sae : 0;
}

FitPlaces SplitCircuits::take_fit(const Circuit& circuit, SumLayout& layout) const {
  FitPlaces places;
  for (const auto& entry : destinations_by_source(graph(), circuit)) {
    const std::optional<Index> dictionary = dictionary_of(entry.first);
    if (!dictionary) continue;
    const ChosenDictionaries::Member& member = dictionaries_.members()[*dictionary];
    if (!places.contains(member.hook())) places[member.hook()] = layout.take(fit_size(member.dictionary.config));
  }
  return places;
}

Gates SplitCircuits::gates(const Circuit& circuit, Within within) const {
  return (within == Within::circuit ? circuit : given_.experiment.allowed()).gates();
}

std::vector<Prompt> SplitCircuits::prompts(TermSetting& setting, const Path& folder) {
  GivenSetting record = given_.setting();
  std::vector<Prompt> chosen =
      first_prompts(on_split(comm_, given_, settings_.prompts.split, record).prompts, settings_.prompts.limit());
  with_relative_names(record, folder).get_to(setting);
  setting.items = std::ssize(chosen);
  return chosen;
}

EdgeSplitter& SplitCircuits::splitter() {
  if (splitter_) return *splitter_;
  MaskedModel& model = given_.experiment.model();
  comm_.agree([&] {
    const auto checkpoint = dictionaries_.model().checkpoint();
    splitter_.emplace(*checkpoint, model, dictionaries_.load(*checkpoint, device_), device_);
  });
  return splitter_.value();
}

std::map<Index, std::vector<Index>> destinations_by_source(const EdgeGraph& graph, const Circuit& circuit) {
  std::map<Index, std::vector<Index>> found;
  for (const Index edge : circuit.edges()) found[graph.source_of(edge)].push_back(graph.destination_of(edge));
  return found;
}

std::map<Hook, double> explained_variances(const FitPlaces& places, std::span<double> sums) {
  std::map<Hook, double> found;
  for (const auto& [hook, range] : places)
    found[hook] = Reconstruction::unflatten(part(sums, range)).explained_variance();
  return found;
}

double typical_explained_variance(const FitPlaces& places, std::span<double> sums) {
  std::vector<double> values;
  for (const auto& entry : explained_variances(places, sums)) values.push_back(entry.second);
  return quantile_of(values, 0.5);
}

TermShares shares_of(const std::vector<NodeTotals>& nodes) {
  NodeTotals sums{};
  for (const NodeTotals& node : nodes)
    std::ranges::transform(sums, node, sums.begin(), [](double sum, double total) { return sum + std::abs(total); });
  const double all = sums[Bundle::features] + sums[Bundle::error] + sums[Bundle::bias];
  return {sums[Bundle::features] / all, sums[Bundle::error] / all, sums[Bundle::bias] / all};
}

}  // namespace mechgraph
