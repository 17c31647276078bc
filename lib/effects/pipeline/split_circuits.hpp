#pragma once

#include "circuits/pipeline/given_circuits.hpp"
#include "dictionary_set/choice/chosen_dictionaries.hpp"
#include "effects/pipeline/prompt_choice.hpp"
#include "engine/edge_search/eap.hpp"
#include "engine/effects/edge_splitter.hpp"

namespace mechgraph {

struct SplitSettings {
  GivenSettings given;
  DictionaryChoice dictionaries;
  PromptChoice prompts;
  Index steps = EapSettings().steps;
  /// A node without a dictionary is allowed, and all that it writes counts as error.
  bool is_partial = false;
};

/// In which model the scores of a circuit's edges are taken.
enum class Within { circuit, model };
inline const std::vector<std::string> within_names{"circuit", "model"};

/// Circuit files with the dictionaries of their nodes: what `circuit explain` and `circuit study features` share.
class SplitCircuits {
 public:
  /// Collective. Fetches and checks all inputs, but loads no weights.
  SplitCircuits(const Communicator& comm, const Device& device, const std::vector<Path>& paths,
                const SplitSettings& settings);

  const GivenCircuits& given() const { return given_; }
  const EdgeGraph& graph() const { return given_.experiment.graph(); }
  const ChosenDictionaries& dictionaries() const { return dictionaries_; }
  Index steps() const { return settings_.steps; }
  /// A hash of all that decides the terms.
  const std::string& fingerprint() const { return fingerprint_; }
  std::vector<Path> input_files() const;

  /// For a dry run, as `Experiment::do_without_weights`.
  void do_without_weights() { given_.experiment.do_without_weights(); }

  /// The number of a source's dictionary. Unset for the input, and for a node without a dictionary.
  std::optional<Index> dictionary_of(Index source) const;
  /// How many sums a bundle from this source needs for its terms.
  Index terms_of(Index source) const;
  /// Takes room in `layout` for the fit of the dictionaries at the circuit's sources.
  FitPlaces take_fit(const Circuit& circuit, SumLayout& layout) const;
  Gates gates(const Circuit& circuit, Within within) const;

  /// Collective. The chosen prompts, in a random order. `setting` gets what a result in `folder` records of them and of
  /// the circuits.
  std::vector<Prompt> prompts(TermSetting& setting, const Path& folder);
  /// Collective.
  EdgeSplitter& splitter();

 private:
  /// Refuses sources that no dictionary covers.
  void require_cover(const std::set<Index>& sources) const;

  Communicator comm_;
  Device device_;
  SplitSettings settings_;
  GivenCircuits given_;
  ChosenDictionaries dictionaries_;
  std::string fingerprint_;
  std::optional<EdgeSplitter> splitter_;
};

/// For each source that has edges in the circuit, their destinations.
std::map<Index, std::vector<Index>> destinations_by_source(const EdgeGraph& graph, const Circuit& circuit);

/// The explained variance at each hook. NaN where the activations do not vary.
std::map<Hook, double> explained_variances(const FitPlaces& places, std::span<double> sums);
/// The median of the explained variances at the hooks.
double typical_explained_variance(const FitPlaces& places, std::span<double> sums);

/// How the scores of a circuit's heads and MLPs fall to `features`, `error` and `bias`. Each node counts with the
/// magnitudes of its three totals, so thousands of small terms do not outweigh one error merely by their number.
using NodeTotals = std::array<double, Bundle::parts>;
TermShares shares_of(const std::vector<NodeTotals>& nodes);

}  // namespace mechgraph
