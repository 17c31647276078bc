#pragma once

#include "features/kernels/map_file.hpp"
#include "features/pipeline/cost.hpp"
#include "features/pipeline/detail_stages.hpp"
#include "features/pipeline/naming.hpp"
#include "features/pipeline/pass.hpp"
#include "features/results/run_summary.hpp"
#include "features/results/settings.hpp"
#include "job/output.hpp"

namespace mechgraph {

/// One dictionary's run.
struct RunJob {
  Output* out;
  RunSettings settings;
  /// Within a set, for messages.
  std::string name;
};

/// A run folder while this job is its writer. All calls but `name` are collective.
class RunWriter {
 public:
  /// Refuses a folder that holds other activations.
  RunWriter(const RunJob& job, CheckedTexts& texts);

  const std::string& name() const { return name_; }
  std::string hook() const;
  /// Null unless the weights must be loaded: to collect, or to check the health of activations that are there.
  const LocatedInputs* due_inputs() const { return inputs_ ? &*inputs_ : nullptr; }
  /// Adds its activations to the pass, unless they are there.
  void join(CollectionPass& pass, Index member);
  /// `seconds` is what the pass took.
  void end_collection(double seconds);
  void make_sources(TracedTexts& traced);
  Index d_sae() const { return inputs_ ? inputs_->d_sae() : activations_.value().manifest().d_sae; }
  /// Makes each feature's graph, its profile and its motif.
  void make_graphs(const Budget& budget);
  void make_maps();
  /// The logits, and the likeness of neighbours.
  void use_weights(const Device& device);
  /// Writes config.ini and summary.json, and with `analysed` the tables too.
  RunSummary finish(bool analysed);

  // On a preview.
  bool must_collect() const { return must_collect_; }
  const ActivationSize& size() const { return size_; }
  /// Adds the stages after the collection that are due, and makes their checks of memory against `budget`.
  void add_analysis_cost(const Machine& machine, const Budget& budget, JobCost& cost);

 private:
  void take_given_activations();
  void ensure(const std::vector<Stage>& stages);
  DetailStages details() const { return {*out_, settings_, activations_.value()}; }
  Naming naming() const { return {*out_, settings_, activations_.value()}; }
  /// Loads the decoder if a kernel reads it.
  void find_decoder();
  Stage graphs_stage() const;
  /// One for each kernel. `graphs` must outlive them.
  std::vector<Stage> map_stages(const GraphFile& graphs) const;

  Output* out_;
  std::string name_;
  Communicator comm_;
  RunSettings settings_;
  RunFolder folder_;
  /// Gives the names within the folder.
  RunFolder names_;
  std::optional<LocatedInputs> inputs_;
  /// Null for activations that were given.
  std::shared_ptr<const ModelText> text_;
  bool must_collect_ = false;
  std::optional<Activations> activations_;
  std::shared_ptr<const Decoder> decoder_;
  /// Only on a preview.
  ActivationSize size_;
  /// On the root: summary.json as this job found it, if there was one.
  RunSummary earlier_;
  /// On the root. A stage that is skipped keeps the time that it once took.
  std::map<std::string, double> seconds_;
};

}  // namespace mechgraph
