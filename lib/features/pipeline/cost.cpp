#include "features/pipeline/cost.hpp"

#include <cmath>

#include "base/strings.hpp"
#include "features/pipeline/memory_needs.hpp"
#include "features/pipeline/origin.hpp"
#include "features/pipeline/pass.hpp"

namespace mechgraph {
namespace {

constexpr Index float_bytes = sizeof(float);
/// One core's time, in each stage that reads all activations.
constexpr double seconds_per_nonzero = 1e-7;
/// The slices of the activations that such a stage has open.
constexpr Index slice_bytes = 100'000'000;

/// A part has each token's id and offset, and each activation's feature and value. Beside the parts are the vocabulary
/// and its counts.
double stored_bytes(const ActivationSize& size) {
  return 12.0 * size.tokens + 8 * size.nonzeros() + 17.0 * size.vocabulary;
}

/// The features that fire often enough for a graph. How often a feature fires is taken to be log-normal, with a spread
/// that grows with the dictionary's width, as it does in those that `train` makes.
struct FrequentFeatures {
  FrequentFeatures(const ActivationSize& size, const GraphSettings& settings) {
    const double spread = std::clamp(0.8 + 0.38 * std::log(size.d_sae / 2048.0), 0.8, 2.0);
    const double median = size.nonzeros() / size.d_sae * std::exp(-spread * spread / 2);
    double all = 0;
    double frequent = 0;
    double kept = 0;
    for (int step = -500; step <= 500; ++step) {
      const double deviations = step / 100.0;
      const double density = std::exp(-deviations * deviations / 2);
      const double firings = median * std::exp(spread * deviations);
      all += density;
      if (firings < static_cast<double>(settings.least_events())) continue;
      frequent += density;
      kept += density * std::min(firings, static_cast<double>(settings.max_events));
    }
    count = std::llround(size.d_sae * frequent / all);
    events = frequent > 0 ? kept / frequent : 0;
  }

  Index count;
  /// The activations that one of them keeps, on average.
  double events;
};

}  // namespace

ActivationSize ActivationSize::of(const LocatedInputs& inputs) {
  const PretrainedDictionary& dictionary = inputs.dictionary();
  locate_readout(dictionary, HubSettings::from_environment());
  return {.d_sae = inputs.d_sae(),
          .tokens = inputs.text().corpus.expected_tokens(),
          .l0 = static_cast<double>(expected_l0(dictionary.config)),
          .is_l0_known = dictionary.config.top_k.has_value(),
          .vocabulary = dictionary.model.architecture.vocabulary,
          .width = dictionary.config.output_width()};
}

ActivationSize ActivationSize::of(const Manifest& manifest) {
  ActivationSize size{.d_sae = manifest.d_sae, .vocabulary = std::ssize(manifest.token_counts)};
  size.take_counts_from(manifest);
  return size;
}

void ActivationSize::take_counts_from(const Manifest& manifest) {
  tokens = manifest.total().tokens;
  l0 = static_cast<double>(manifest.total().nonzeros) / std::max<Index>(tokens, 1);
  is_l0_known = true;
}

PlannedPass planned_pass(const std::vector<const LocatedInputs*>& all_inputs, const Device& device, PassKind kind) {
  PlannedPass pass{.model = &all_inputs.front()->dictionary().model.architecture,
                   .plan = plan_of_runs(all_inputs, device, kind),
                   .kind = kind};
  for (const LocatedInputs* inputs : all_inputs) {
    pass.recipes.push_back(inputs->dictionary().recipe);
    pass.dictionaries.push_back(inputs->dictionary().config);
  }
  return pass;
}

void add_collection_cost(const std::vector<const LocatedInputs*>& all_inputs,
                         const std::vector<std::optional<ActivationSize>>& collected, const Machine& machine,
                         JobCost& cost) {
  const Ragged<Index> passes = group_into_passes(Communicator::self(), all_inputs, machine.device);
  for (Index number = 0; number < passes.rows(); ++number) {
    std::vector<const LocatedInputs*> together;
    Index tokens = 0;
    double bytes = 0;
    for (const Index place : passes[number]) {
      together.push_back(all_inputs[place]);
      const std::optional<ActivationSize>& size = collected[place];
      if (!size) continue;
      tokens = size->tokens;
      bytes += stored_bytes(*size);
      note_corpus(all_inputs[place]->text(), tokens, machine, cost);
      if (!size->is_l0_known)
        cost.add_note(
            fmt::format("The dictionary does not fix its L0, which is taken as {}. The disk grows with it.", size->l0));
    }
    Work work = planned_pass(together, machine.device, PassKind::reading)
                    .work("collect", static_cast<double>(tokens), machine, cost);
    work.disk_bytes = bytes;
    // Beside a GPU, the host holds the codes of two rounds, of up to 1 GB each.
    if (machine.has_gpu()) work.host_bytes += std::llround(std::min(bytes / machine.ranks, 2e9));
    cost.add(machine, work);
  }
}

AnalysisCost::AnalysisCost(const ActivationSize& size, const RunSettings& settings, const Machine& machine,
                           std::optional<Index> features)
    : size_(size),
      settings_(&settings),
      ranks_(machine.ranks),
      has_gpu_(machine.has_gpu()),
      device_budget_(machine.device.budget.bytes) {
  const FrequentFeatures frequent(size, settings.graph);
  features_ = features.value_or(std::min(frequent.count, settings.select.count.value_or(frequent.count)));
  events_ = frequent.events;
}

void AnalysisCost::check_memory(const Budget& budget, JobCost& cost) const {
  const auto check_events = [&] {
    require_room_for_events(size_.d_sae, std::llround(size_.nonzeros()), settings_->graph, ranks_, budget);
  };
  size_.is_l0_known ? check_events() : cost.warn_if_refused("at that L0", check_events);
  cost.warn_if_refused("if as many features as expected fire often enough",
                       [&] { require_room_for_maps(features_, *settings_, budget); });
}

Work AnalysisCost::graphs() const {
  const GraphSettings& graph = settings_->graph;
  return {.name = "graphs",
          .host_bytes = slice_bytes + event_bytes(size_.d_sae, std::llround(size_.nonzeros()), graph, ranks_),
          .disk_bytes = features_ * (14 * events_ + 7.5 * graph.top_tokens * graph.top_tokens),
          .core_seconds = seconds_per_nonzero * size_.nonzeros() + 3e-4 * features_};
}

Work AnalysisCost::profiles() const {
  return {.name = "profiles",
          .host_bytes = slice_bytes + profile_bytes(size_.d_sae, ranks_),
          .disk_bytes = 1100.0 * features_ + 200.0 * size_.d_sae,
          .core_seconds = seconds_per_nonzero * size_.nonzeros() + 2e-4 * size_.d_sae};
}

Work AnalysisCost::motifs() const {
  // The file keeps the model's tokenizer too.
  return {.name = "motifs",
          .host_bytes = slice_bytes + 3500 * ceil_div(size_.d_sae, ranks_),
          .disk_bytes = 750.0 * features_ + 44.0 * size_.vocabulary,
          .core_seconds = seconds_per_nonzero * size_.nonzeros() + 1.5e-3 * features_};
}

Work AnalysisCost::map(const std::string& kernel) const {
  const bool has_families = settings_->map_recipe(kernel).has_consensus();
  const Index saved = settings_->kernel.save ? float_bytes * features_ : 0;
  return {.name = "maps",
          .host_bytes = map_bytes(features_, *settings_) + saved * features_,
          .disk_bytes = 1.0 * features_ * ((has_families ? 900 : 150) + 8 * settings_->cluster.dimensions + saved),
          .core_seconds = (has_families ? 1.2e-3 : 1e-4) * features_};
}

Work AnalysisCost::logits() const {
  const Index unembedding = size_.vocabulary * size_.width * float_bytes;
  // The host reads the unembedding and folds the last norm into a copy.
  return {.name = "logits",
          .flop = 2.0 * features_ * size_.vocabulary * size_.width,
          .device_bytes = std::min(unembedding + 512 * size_.vocabulary * float_bytes, device_budget_),
          .host_bytes = (has_gpu_ ? 2 : 1) * unembedding + 2 * size_.d_sae * size_.width * float_bytes,
          .disk_bytes = 170.0 * features_};
}

Work AnalysisCost::report() const {
  // The root works alone, so more ranks do not shorten it.
  return {.name = "report",
          .host_bytes = slice_bytes + 3000 * features_,
          .disk_bytes = 1.4e6 + features_ * (11'500 + 2 * std::min(events_, 1000.0)),
          .core_seconds = 5e-4 * features_ * ranks_};
}

std::vector<Work> AnalysisCost::all() const {
  std::vector<Work> stages{graphs(), profiles(), motifs()};
  for (const std::string& kernel : settings_->kernel.types) stages.push_back(map(kernel));
  if (size_.width > 0) stages.push_back(logits());
  stages.push_back(report());
  return stages;
}

}  // namespace mechgraph
