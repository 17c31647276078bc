#include "features/pipeline/run.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "base/progress.hpp"
#include "features/kernels/map_file.hpp"
#include "features/pipeline/detail_stages.hpp"
#include "features/pipeline/memory_needs.hpp"
#include "features/pipeline/naming.hpp"
#include "features/pipeline/origin.hpp"
#include "features/pipeline/pass.hpp"
#include "features/pipeline/results.hpp"
#include "features/pipeline/summary.hpp"
#include "features/results/given_names.hpp"
#include "io/json_parser.hpp"
#include "job/migrate/results.hpp"
#include "job/set_output.hpp"

namespace mechgraph {

namespace {

namespace fs = std::filesystem;

bool are_in(const RunFolder& folder, const Path& activations) {
  return fs::weakly_canonical(parts_folder(activations)) == fs::weakly_canonical(folder.activations());
}

/// A run folder while this job is its writer. All calls but `name` are collective.
class Run {
 public:
  /// Refuses a folder that holds other activations.
  Run(const RunJob& job, CheckedTexts& texts);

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

Run::Run(const RunJob& job, CheckedTexts& texts)
    : out_(job.out), name_(job.name), comm_(out_->comm()), settings_(job.settings), folder_{out_->folder()} {
  Output& out = *out_;
  comm_.agree([&] { settings_.check(); });
  if (settings_.activations.empty()) {
    inputs_.emplace(comm_, settings_, texts).resolve(settings_);
    text_ = inputs_->shared_text();
  } else {
    take_given_activations();
  }
  out.start(comm_.agreed([&] { return plan_run(settings_, due_inputs(), out.folder()); }));
  comm_.on_root([&] {
    if (out.files().has(RunFolder::summary_file)) earlier_ = read_result<RunSummary>(folder_.summary());
    seconds_ = earlier_.seconds;
    // The names must be tied to the families' members while those are still there.
    read_name_rows(folder_.given_names());
    if (!out.is_preview() && !earlier_.kernels.empty() && out.files().has(names_.map(main_kernel(earlier_.kernels))))
      GivenNames(folder_, earlier_).remember(out.files());
  });
  if (out.is_preview()) {
    // Given activations are analysed without their model, unless that is here.
    size_ = inputs_ ? comm_.root_first([&] { return ActivationSize::of(*inputs_); })
                    : ActivationSize::of(activations_.value().manifest());
  }
  if (!inputs_) return;
  Stage collection = collection_stage(out, names_.activations(), inputs_->fingerprint());
  // Activations that were deleted to save space come out the same again, and what was made from them still holds.
  const bool has_same_inputs = inputs_->inputs().identity() == earlier_.inputs.identity();
  collection.dependents = has_same_inputs ? std::vector<std::string>{names_.summary()} : names_.made_from_graphs();
  if (!has_same_inputs) collection.dependents.insert(collection.dependents.end(), {names_.sources(), names_.motifs()});
  must_collect_ = !out.due({collection}).empty();
  if (must_collect_ && !has_same_inputs) seconds_.clear();
  if (!must_collect_ && !inputs_->needs_check(out, names_.activations())) end_collection(0);
}

std::string Run::hook() const {
  return inputs_ ? inputs_->dictionary().recipe.hook.name() : activations_.value().manifest().inputs.hook;
}

void Run::take_given_activations() {
  // They are only recorded, for what needs the weights later.
  for (std::string* name : {&settings_.model.name, &settings_.dictionary.name}) {
    if (fs::exists(*name)) *name = fs::absolute(*name).lexically_normal();
  }
  const Activations& given = activations_.emplace(comm_, settings_.activations);
  comm_.on_root([&] { check_dictionary_if_here(settings_.dictionary, given.manifest()); });
  find_decoder();
  comm_.on_root([&] {
    // If they are the folder's own, its config goes on saying where they came from.
    if (are_in(folder_, settings_.activations) && fs::exists(folder_.config()) && !given.manifest().fingerprint.empty())
      settings_.take_source_from(RunSettings::read(folder_.config()));
  });
}

void Run::find_decoder() {
  if (decoder_ || !settings_.reads_decoder()) return;
  decoder_ = comm_.root_first([&]() -> std::shared_ptr<const Decoder> {
    const DictionarySettings dictionary = with_origin(settings_).dictionary;
    const HubSettings hub = HubSettings::for_rank(comm_.rank());
    if (!out_->is_preview()) return load_decoder(dictionary, activations_.value().manifest(), hub);
    locate_dictionary_of(dictionary, activations_.value().manifest(), hub);
    return nullptr;
  });
}

void Run::join(CollectionPass& pass, Index member) {
  if (must_collect_) pass.add(member, *out_, names_.activations());
}

void Run::end_collection(double seconds) {
  if (!must_collect_) {
    if (!out_->is_preview()) note("collect: already done");
  } else {
    seconds_["collect"] = std::round(seconds * 1000) / 1000;
  }
  inputs_.reset();
  activations_.emplace(comm_, folder_.activations());
}

void Run::ensure(const std::vector<Stage>& stages) {
  for (const auto& [stage, seconds] : out_->ensure(stages)) seconds_[stage] = seconds;
}

void Run::make_sources(TracedTexts& traced) {
  const DetailStages stages = details();
  ensure(text_ ? std::vector{stages.sources(text_, traced)} : stages.given_sources());
}

Stage Run::graphs_stage() const {
  return {"graphs", names_.graphs(), settings_.graphs_fingerprint(activations_.value().fingerprint()),
          names_.made_from_graphs()};
}

void Run::make_graphs(const Budget& budget) {
  const Activations& activations = activations_.value();
  Stage stage = graphs_stage();
  stage.make = [&](const Target& target) {
    comm_.agree([&] {
      require_room_for_events(activations.manifest().d_sae, activations.manifest().total().nonzeros, settings_.graph,
                              comm_.size(), budget);
    });
    const BuiltGraphs graphs = build_graphs(comm_, activations, settings_.select, settings_.graph,
                                            [&](Index count) { require_room_for_maps(count, settings_, budget); });
    write_graphs(comm_, target, graphs, activations.vocabulary(), stage.fingerprint);
    note(fmt::format("graphs: {}", describe_selection(graphs.verdicts)));
  };
  ensure({stage});
  const DetailStages stages = details();
  const Naming names = naming();
  ensure({stages.profiles(), names.motifs()});
}

std::vector<Stage> Run::map_stages(const GraphFile& graphs) const {
  std::vector<Stage> stages;
  for (const std::string& kernel : main_kernel_first(settings_.kernel.types)) {
    const MapRecipe recipe = settings_.map_recipe(kernel, decoder_);
    const std::string fingerprint = recipe.fingerprint(graphs.fingerprint());
    const auto make = [this, &graphs, recipe, fingerprint](const Target& target) {
      naming().write_named(target, make_map(comm_, graphs, activations_.value(), recipe), fingerprint);
    };
    stages.push_back({kernel, names_.map(kernel), fingerprint, names_.made_from_maps(), make});
  }
  return stages;
}

void Run::make_maps() {
  const GraphFile graphs = comm_.agreed([&] { return GraphFile(folder_.graphs()); });
  find_decoder();
  for (const std::string& kernel : kernel_names()) {
    if (std::ranges::count(settings_.kernel.types, kernel) > 0) continue;
    out_->drop({names_.map(kernel)}, names_.made_from_maps());
    seconds_.erase(kernel);
  }
  ensure(map_stages(graphs));
  for (const std::string& kernel : settings_.kernel.types) naming().rename(kernel, graphs);
}

void Run::use_weights(const Device& device) {
  decoder_.reset();
  const DetailStages stages = details();
  ensure(stages.with_weights(device, text_ != nullptr));
}

RunSummary Run::finish(bool analysed) {
  if (!analysed) {
    // `collect` on a finished run has changed nothing, and must not forget the maps.
    if (out_->has(RunFolder::summary_file)) return earlier_;
    // Graphs of other activations or options must not stay beside the new config.
    out_->due({graphs_stage()});
  }
  RunSummary summary;
  comm_.on_root([&] {
    summary = {summarize_activations(activations_.value().manifest(), comm_.size())};
    if (analysed) write_results(out_->files(), settings_.kernel.types, summary);
    summary.seconds = seconds_;
    out_->finish(summary);
  });
  return summary;
}

void Run::add_analysis_cost(const Machine& machine, const Budget& budget, JobCost& cost) {
  if (activations_) size_.take_counts_from(activations_->manifest());
  const auto is_due = [&](const Stage& stage) { return !out_->due({stage}).empty(); };
  if (!activations_ || is_due(graphs_stage())) {
    const AnalysisCost analysis(size_, settings_, machine);
    analysis.check_memory(budget, cost);
    for (const Work& work : analysis.all()) cost.add(machine, work);
    return;
  }
  const GraphFile graphs(folder_.graphs());
  const AnalysisCost analysis(size_, settings_, machine, std::ssize(graphs.feature_ids()));
  if (is_due(details().profiles())) cost.add(machine, analysis.profiles());
  if (is_due(naming().motifs())) cost.add(machine, analysis.motifs());
  // The fingerprint of a kernel that reads the decoder cannot be told without that.
  if (settings_.reads_decoder()) {
    for (const std::string& kernel : settings_.kernel.types) cost.add(machine, analysis.map(kernel));
  } else {
    for (const Stage& stage : map_stages(graphs)) {
      if (is_due(stage)) cost.add(machine, analysis.map(stage.name));
    }
  }
  if (!out_->has(names_.report_page())) cost.add(machine, analysis.report());
}

/// Graphs and maps are made on the host. `node` is the budget of a node's one rank.
Budget analysis_budget(const Device& device, const Budget& node) {
  return device.traits().is_accelerator ? node : device.budget;
}

/// Collective. Checks the jobs' inputs and folders. `budget` is that of the analysis on each of the `ranks`.
std::deque<Run> open_runs(const std::vector<RunJob>& jobs, RunDepth depth, int ranks, const Budget& budget) {
  if (depth == RunDepth::activations && !jobs.front().settings.activations.empty())
    throw AgreedError("--activations leaves nothing to collect. Use it with `mechgraph run`");
  CheckedTexts texts;
  std::deque<Run> runs;
  for (const RunJob& job : jobs) about_member(job.name, [&] { runs.emplace_back(job, texts); });
  for (const Run& run : runs) {
    if (depth == RunDepth::maps)
      jobs.front().out->comm().agree([&] { require_room_for_dictionary(run.d_sae(), ranks, budget); });
  }
  return runs;
}

void collect_together(const Communicator& comm, std::deque<Run>& runs, const Device& device,
                      const std::function<void()>& before_writing) {
  std::vector<Run*> due;
  std::vector<const LocatedInputs*> all_inputs;
  for (Run& run : runs) {
    if (run.due_inputs() == nullptr) continue;
    due.push_back(&run);
    all_inputs.push_back(run.due_inputs());
  }
  if (due.empty()) before_writing();
  const Ragged<Index> passes = group_into_passes(comm, all_inputs, device);
  for (Index number = 0; number < passes.rows(); ++number) {
    const Stopwatch stopwatch;
    const std::span<const Index> places = passes[number];
    std::vector<const LocatedInputs*> together(places.size());
    std::ranges::transform(places, together.begin(), [&](Index place) { return all_inputs[place]; });
    CollectionPass pass(comm, together, device);
    // This comes first, so that nothing is removed or written for a dictionary that turns out to be bad.
    for (Index i = 0; i < std::ssize(places); ++i) about_member(due[places[i]]->name(), [&] { pass.check_health(i); });
    if (number == 0) before_writing();
    for (Index i = 0; i < std::ssize(places); ++i) due[places[i]]->join(pass, i);
    pass.collect();
    const double seconds = stopwatch.seconds();
    if (pass.collects()) note(fmt::format("collect: done in {:.1f} s", seconds));
    for (const Index place : places) due[place]->end_collection(seconds);
  }
}

}  // namespace

JobPlan plan_run(const RunSettings& settings, const LocatedInputs* inputs, const Path& out) {
  const RunFolder names;
  JobPlan plan{.config = settings.as_config(),
               .late_files = {names.summary(), names.features(), names.families(), names.report_page()}};
  for (const Path& name : names.data_files()) plan.late_files.push_back(name);
  for (const std::string& kernel : settings.kernel.types) plan.late_files.push_back(names.map(kernel));
  if (inputs != nullptr) {
    plan.texts = inputs->text().corpus.files();
    plan.costly = {costly_activations(names.activations(), inputs->fingerprint(),
                                      "activations of another corpus, model, dictionary or precision")};
  } else if (settings.activations.empty() || are_in({out}, settings.activations)) {
    plan.texts = activation_files(settings.activations.empty() ? out : settings.activations);
  } else {
    plan.texts = activation_files(settings.activations);
    plan.costly = {costly_activations(names.activations(), "none", "activations of its own")};
  }
  return plan;
}

std::vector<RunSummary> run_jobs(const std::vector<RunJob>& jobs, RunDepth depth, const Device& device,
                                 const BeforeWriting& before_writing) {
  const Communicator& comm = jobs.front().out->comm();
  const Budget budget = analysis_budget(device, host_budget(1));
  std::deque<Run> runs = open_runs(jobs, depth, comm.size(), budget);
  std::vector<std::string> hooks(runs.size());
  std::ranges::transform(runs, hooks.begin(), &Run::hook);
  const bool may_change =
      depth == RunDepth::maps || std::ranges::any_of(runs, [](const Run& run) { return run.due_inputs() != nullptr; });
  collect_together(comm, runs, device, [&] {
    if (before_writing) before_writing(hooks, may_change);
  });
  std::vector<RunSummary> summaries;
  TracedTexts traced;
  for (; !runs.empty(); runs.pop_front()) {
    Run& run = runs.front();
    about_member(run.name(), [&] {
      if (depth == RunDepth::maps && !run.name().empty())
        note(fmt::format("{}, {} of {}:", run.name(), summaries.size() + 1, jobs.size()));
      run.make_sources(traced);
      if (depth == RunDepth::maps) {
        run.make_graphs(budget);
        run.make_maps();
        run.use_weights(device);
      }
      summaries.push_back(run.finish(depth == RunDepth::maps));
    });
  }
  return summaries;
}

std::vector<ActivationSize> add_run_costs(const std::vector<RunJob>& jobs, RunDepth depth, const Machine& machine,
                                          const Machine& for_analysis, JobCost& cost) {
  const Budget budget = analysis_budget(for_analysis.device, for_analysis.node);
  std::deque<Run> runs = open_runs(jobs, depth, for_analysis.ranks, budget);
  std::vector<const LocatedInputs*> all_inputs;
  std::vector<ActivationSize> sizes;
  std::vector<std::optional<ActivationSize>> collected;
  for (const Run& run : runs) {
    sizes.push_back(run.size());
    if (run.due_inputs() == nullptr) continue;
    all_inputs.push_back(run.due_inputs());
    collected.push_back(run.must_collect() ? std::optional(run.size()) : std::nullopt);
  }
  add_collection_cost(all_inputs, collected, machine, cost);
  for (Run& run : runs) {
    if (depth == RunDepth::activations) break;
    about_member(run.name(),
                 [&] { Communicator::self().agree([&] { run.add_analysis_cost(for_analysis, budget, cost); }); });
  }
  return sizes;
}

bool needs_weights(const RunJob& job, CheckedTexts& texts) {
  return Run(job, texts).due_inputs() != nullptr;
}

}  // namespace mechgraph
