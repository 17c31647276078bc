#pragma once

#include "base/version.hpp"
#include "engine/codes/dictionary_scores.hpp"
#include "io/formats.hpp"
#include "job/document/document.hpp"

// The summary.json of `evaluate`. docs/inputs.md defines its figures.

// "Behind the best" is in the mean AUC over all k, with its standard error over the tasks. Without a corpus, L0 is that
// of the probed tokens. `loss_recovered` is null if zeros do no harm.

namespace mechgraph {

struct EvaluatedMember {
  /// Within its set. A lone dictionary has its folder's.
  std::string name;
  std::string dictionary;
  /// With probes: the mean number of features that are active on the tokens that they read.
  std::optional<double> probed_l0;
  /// With a corpus.
  std::optional<DictionaryEvaluation> scores;
};
MECHGRAPH_JSON(EvaluatedMember, name, dictionary, probed_l0, scores)

struct ProbedTask {
  std::string name;
  /// The label that is told from the others.
  std::string positive;
  /// The numbers of texts. The `copies` are more test texts, which repeat a training text or one of `test`.
  Index train = 0, test = 0, copies = 0;
};
MECHGRAPH_JSON(ProbedTask, name, positive, train, test, copies)

// What a probe reads.
inline constexpr const char* feature_probe = "features";
inline constexpr const char* shuffled_probe = "shuffled";
inline constexpr const char* activation_probe = "activations";
inline constexpr const char* word_probe = "words";

struct ProbeScore {
  std::string task;
  std::string probe;
  /// A member's name. For raw activations their hook, and for words empty.
  std::string source;
  Nullable<Index> k;
  double auc = 0, error = 0, auc_with_copies = 0;
  /// The most telling first, and with --run their names.
  std::vector<FeatureId> features;
  std::vector<std::string> names;
};
MECHGRAPH_JSON(ProbeScore, task, probe, source, k, auc, error, auc_with_copies, features, names)

struct Evaluation {
  std::string format = evaluation_format;
  Index version = format_version;
  std::string fingerprint;
  std::vector<EvaluatedMember> members;
  std::vector<Index> ks;
  std::vector<ProbedTask> tasks;
  /// Which files and rows were passed over, and why.
  std::vector<std::string> skipped;
  std::vector<ProbeScore> probes;

  /// Whether it has every score that the tables need.
  bool is_whole() const;
};
MECHGRAPH_JSON(Evaluation, format, version, fingerprint, members, ks, tasks, skipped, probes)

/// One table of all members, and plots against L0.
Document evaluation_overview(const Evaluation& evaluation);
/// For each task, its best probe of each kind.
Document task_table(const Evaluation& evaluation);
/// The text of probes.csv.
std::string probe_table(const Evaluation& evaluation);

}  // namespace mechgraph
