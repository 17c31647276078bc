#pragma once

#include "circuits/pipeline/cost.hpp"
#include "circuits/results/study_results.hpp"
#include "circuits/studies/searches.hpp"

namespace mechgraph {

struct StudyPlan {
  std::vector<SearchGroup> groups;
  /// The work that the analysis will do after the searches.
  std::vector<Workload> analysis;
};

/// What a study's analysis works with, once its searches are done.
struct StudyContext {
  Communicator comm;
  Device device;
  const CircuitStudySettings* settings;
  Destination out;
  StudyPlan plan;
  /// A hash of the study's name, inputs and options.
  std::string fingerprint;
  /// The study's open folder. Set only during the analysis.
  Output* output = nullptr;

  /// Collective, as `compute` is. Keeps its result, a JSON object, in the folder, so that the analysis repeats cheaply.
  /// `dependents` are the files that are made from it.
  Json remember(const std::string& piece, const std::function<Json()>& compute,
                const std::vector<std::string>& dependents = {}) const;
  /// Collective. The finished searches of these groups, for all ranks.
  std::vector<SearchedSet> sets(const std::vector<SearchGroup>& groups) const;
};

/// One study of `circuit study`. docs/circuit-paper.md lists the paper's, and docs/circuits.md ours.
struct CircuitStudy {
  std::string name;
  /// Reads no input. `out` is the study's folder.
  StudyPlan (*plan)(const CircuitStudySettings&, const Path& out);
  /// Collective. All ranks get the result.
  Json (*analyse)(const StudyContext&);
  Document (*document)(const Json&);
  /// Collective, and optional. Checks the inputs that only this study has, before any search. Returns those whose text
  /// the results will hold.
  std::vector<Path> (*check)(const StudyContext&) = nullptr;
  /// The options for inputs that this study reads and not all do. A study that does not list one refuses it.
  std::vector<std::string> input_options;
  /// The files that its analysis writes, beside NAME.json and NAME.md.
  std::vector<std::string> other_files;
};

CircuitStudy pairs_study();
CircuitStudy many_study();
CircuitStudy acdc_order_study();
CircuitStudy eap_names_study();
CircuitStudy pruning_loss_study();
CircuitStudy core_study();
CircuitStudy linearity_study();
CircuitStudy uniqueness_study();
CircuitStudy methods_study();

StudyPlan plan_sheaf_uniqueness(const CircuitStudySettings& settings, const Path& out);
Json analyse_sheaf_uniqueness(const StudyContext& context);

/// A search for each of the user's models and of these tasks, unless the user names others.
std::vector<DiscoverSettings> each_search(const CircuitStudySettings& settings, const std::vector<std::string>& tasks,
                                          const std::string& method);
/// For a study of one model and one task. Refuses more.
DiscoverSettings only_search(const CircuitStudySettings& settings, const std::vector<std::string>& tasks,
                             const std::string& method = "discogp");

}  // namespace mechgraph
