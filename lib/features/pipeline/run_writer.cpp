#include "features/pipeline/run_writer.hpp"

#include <algorithm>
#include <cmath>

#include "base/progress.hpp"
#include "features/pipeline/memory_needs.hpp"
#include "features/pipeline/origin.hpp"
#include "features/pipeline/results.hpp"
#include "features/pipeline/summary.hpp"
#include "features/results/given_names.hpp"
#include "job/migrate/results.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

bool are_in(const RunFolder& folder, const Path& activations) {
  return fs::weakly_canonical(parts_folder(activations)) == fs::weakly_canonical(folder.activations());
}

/// The plan of a run of resolved settings. `inputs` is null for activations that were given. Not collective.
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

}  // namespace

RunWriter::RunWriter(const RunJob& job, CheckedTexts& texts)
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

std::string RunWriter::hook() const {
  return inputs_ ? inputs_->dictionary().recipe.hook.name() : activations_.value().manifest().inputs.hook;
}

void RunWriter::take_given_activations() {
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

void RunWriter::find_decoder() {
  if (decoder_ || !settings_.reads_decoder()) return;
  decoder_ = comm_.root_first([&]() -> std::shared_ptr<const Decoder> {
    const DictionarySettings dictionary = with_origin(settings_).dictionary;
    const HubSettings hub = HubSettings::for_rank(comm_.rank());
    if (!out_->is_preview()) return load_decoder(dictionary, activations_.value().manifest(), hub);
    locate_dictionary_of(dictionary, activations_.value().manifest(), hub);
    return nullptr;
  });
}

void RunWriter::join(CollectionPass& pass, Index member) {
  if (must_collect_) pass.add(member, *out_, names_.activations());
}

void RunWriter::end_collection(double seconds) {
  if (!must_collect_) {
    if (!out_->is_preview()) note("collect: already done");
  } else {
    seconds_["collect"] = std::round(seconds * 1000) / 1000;
  }
  inputs_.reset();
  activations_.emplace(comm_, folder_.activations());
}

void RunWriter::ensure(const std::vector<Stage>& stages) {
  for (const auto& [stage, seconds] : out_->ensure(stages)) seconds_[stage] = seconds;
}

void RunWriter::make_sources(TracedTexts& traced) {
  const DetailStages stages = details();
  ensure(text_ ? std::vector{stages.sources(text_, traced)} : stages.given_sources());
}

Stage RunWriter::graphs_stage() const {
  return {"graphs", names_.graphs(), settings_.graphs_fingerprint(activations_.value().fingerprint()),
          names_.made_from_graphs()};
}

void RunWriter::make_graphs(const Budget& budget) {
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

std::vector<Stage> RunWriter::map_stages(const GraphFile& graphs) const {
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

void RunWriter::make_maps() {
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

void RunWriter::use_weights(const Device& device) {
  decoder_.reset();
  const DetailStages stages = details();
  ensure(stages.with_weights(device, text_ != nullptr));
}

RunSummary RunWriter::finish(bool analysed) {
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

void RunWriter::add_analysis_cost(const Machine& machine, const Budget& budget, JobCost& cost) {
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

}  // namespace mechgraph
