#pragma once

#include "base/options.hpp"
#include "features/results/descriptions.hpp"
#include "features/results/run_summary.hpp"

namespace mechgraph {

/// `id` is such as gpt2-small/6-res-jb.
Option neuronpedia_option(std::string& id);

struct ExplanationSettings {
  std::string neuronpedia;
  std::vector<Path> paths;
  /// Such as layers.5.
  std::string delphi_module;

  Options options();
  bool is_given() const { return !neuronpedia.empty() || !paths.empty(); }
};

/// What was imported for a run's dictionary, and the content of the run's explanations.json.
struct Explanations {
  std::string format = "mechgraph.explanations";
  Index version = format_version;
  /// The run's `dictionary_identity`.
  std::string dictionary;
  /// The dictionary's id on Neuronpedia. May be empty.
  std::string id;
  /// Each is a feature and a text.
  std::vector<std::pair<Index, std::string>> explanations;
  /// The author of each explanation. If unset, all are Neuronpedia's.
  std::optional<std::vector<DescriptionAuthor>> authors;

  /// None unless the run has explanations of `dictionary`.
  static std::optional<Explanations> read(const RunFolder& folder, const std::string& dictionary);

  std::vector<Description> as_descriptions() const;
  /// `imported` takes the place of the explanations from the same sources. A feature gets each text once.
  void replace(const std::vector<Description>& imported);
};
MECHGRAPH_JSON(Explanations, format, version, dictionary, id, explanations, authors)

/// The explanations to use. What `given` leaves out comes from the run's explanations.json. Refuses explanations of
/// another dictionary. `summary` is the run's.
Explanations find_explanations(const RunFolder& folder, const RunSummary& summary, const ExplanationSettings& given);

}  // namespace mechgraph
