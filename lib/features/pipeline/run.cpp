#include "features/pipeline/run.hpp"

#include <algorithm>
#include <cmath>

#include "base/progress.hpp"
#include "features/kernels/map_file.hpp"
#include "features/pipeline/origin.hpp"
#include "features/pipeline/source.hpp"
#include "features/pipeline/summary.hpp"
#include "features/pipeline/tables.hpp"
#include "io/json_parser.hpp"

namespace mechgraph {

namespace {

namespace fs = std::filesystem;

/// A run folder while this job is its writer. The public members are collective.
class Run {
 public:
  Run(Output& out, RunSettings settings);

  void collect(const Device& device);
  void make_graphs();
  void make_maps();
  /// Writes config.ini and summary.json, and with `analysed` the tables too.
  Json finish(bool analysed);

 private:
  /// Collective.
  void take_given_activations();
  /// Collective. If a kernel reads it.
  void find_decoder();

  // On the root.
  void retire(const std::vector<std::string>& names);
  void prepare_collection(CollectionState state);
  void retire_other_maps();
  bool splits_twins(const Stage& map, const GraphFile& graphs) const;
  /// Comes before each new file, so that it always describes what is there.
  void write_config() { out_->files().write_exactly(RunFolder::config_file, settings_.as_config()); }

  Output* out_;
  Communicator comm_;
  RunSettings settings_;
  RunFolder folder_;
  /// Gives the names within the folder.
  RunFolder names_;
  std::optional<ActivationSource> source_;
  std::optional<Activations> activations_;
  std::shared_ptr<const Decoder> decoder_;
  /// On the root: summary.json as this job found it, or an empty object.
  Json earlier_ = Json::object();
  /// On the root. A stage that is skipped keeps the time that it once took.
  Json seconds_ = Json::object();
};

Run::Run(Output& out, RunSettings settings)
    : out_(&out), comm_(out.comm()), settings_(std::move(settings)), folder_{out.folder()} {
  comm_.agree([&] { settings_.check(); });
  if (settings_.activations.empty()) {
    source_.emplace(comm_, settings_).resolve(settings_);
    out.open(source_->corpus_files());
  } else {
    take_given_activations();
  }
  comm_.on_root([&] {
    claim_run_files(out.files(), settings_);
    if (out.files().has(RunFolder::summary_file))
      earlier_ = JsonFields(read_json(folder_.summary()), folder_.summary()).json();
    seconds_ = earlier_.value("seconds", seconds_);
  });
}

void Run::take_given_activations() {
  // They are only recorded, for what needs the weights later.
  for (std::string* name : {&settings_.model.name, &settings_.dictionary.name}) {
    if (fs::exists(*name)) *name = fs::absolute(*name).lexically_normal();
  }
  const Activations& given = activations_.emplace(comm_, settings_.activations);
  std::vector<Path> inputs;
  comm_.on_root([&] {
    inputs = settings_.input_files();
    check_dictionary_if_here(settings_.dictionary, given.manifest());
  });
  find_decoder();
  out_->open(inputs);
  comm_.on_root([&] {
    OwnFiles& files = out_->files();
    if (fs::weakly_canonical(parts_folder(settings_.activations)) != fs::weakly_canonical(folder_.activations())) {
      if (inspect_collection(files, names_.activations(), "none") != CollectionState::foreign) return;
      if (!out_->is_forced()) {
        bad_input("{} has activations of its own. Choose another --out, or remove them with --force",
                  folder_.root.string());
      }
      retire({RunFolder::summary_file});
      retire_collection(files, names_.activations());
    } else if (files.has(RunFolder::config_file) && !given.manifest().fingerprint.empty()) {
      // They are the folder's own, so its config goes on saying where they came from.
      settings_.take_source_from(RunSettings::read(folder_.config()));
    }
  });
}

void Run::find_decoder() {
  const auto reads_it = [](const std::string& name) { return find_kernel(name).reads == GraphKernel::Reads::decoder; };
  if (decoder_ || std::ranges::none_of(settings_.kernel.types, reads_it)) return;
  decoder_ = comm_.root_first([&] {
    return load_decoder(with_origin(settings_).dictionary, activations_.value().manifest(),
                        HubSettings::for_rank(comm_.rank()));
  });
}

void Run::retire(const std::vector<std::string>& names) {
  for (const std::string& name : names) out_->files().retire(name);
}

void Run::prepare_collection(CollectionState state) {
  retire({RunFolder::summary_file});
  // Activations that were deleted to save space come out the same again, and what was made from them still holds.
  if (state == CollectionState::foreign || !source_.value().has_inputs(earlier_.value("inputs", Json()))) {
    retire(names_.made_from_activations());
    seconds_ = Json::object();
  }
  if (state == CollectionState::foreign) retire_collection(out_->files(), names_.activations());
  write_config();
}

void Run::collect(const Device& device) {
  if (!source_) return;
  const CollectionState state = source_->inspect(*out_, names_.activations(), out_->is_forced());
  if (state == CollectionState::finished) {
    if (source_->needs_check(*out_, names_.activations())) source_->load(device);
    note("collect: already done");
  } else {
    const Stopwatch stopwatch;
    // This comes first, so that nothing is removed or written for a dictionary that turns out to be bad.
    source_->load(device);
    comm_.on_root([&] { prepare_collection(state); });
    source_->collect(*out_, names_.activations());
    seconds_["collect"] = std::round(stopwatch.seconds() * 1000) / 1000;
    note(fmt::format("collect: done in {:.1f} s", stopwatch.seconds()));
  }
  source_.reset();
  activations_.emplace(comm_, folder_.activations());
}

void Run::make_graphs() {
  const Activations& activations = activations_.value();
  const std::string fingerprint = settings_.graphs_fingerprint(activations.fingerprint());
  const auto make = [&](const Target& target) {
    const BuiltGraphs graphs = build_graphs(comm_, activations, settings_.select, settings_.graph);
    comm_.on_root([&] { write_config(); });
    write_graphs(comm_, target, graphs, activations.vocabulary(), fingerprint);
    note(fmt::format("graphs: {}", describe_selection(graphs.verdicts)));
  };
  seconds_.update(out_->ensure({{"graphs", names_.graphs(), fingerprint, names_.made_from_activations(), make}}));
}

void Run::retire_other_maps() {
  const std::vector<std::string>& wanted = settings_.kernel.types;
  if (!std::ranges::is_permutation(earlier_.value("kernels", wanted), wanted)) retire(names_.made_from_maps());
  for (const std::string& kernel : kernel_names()) {
    if (std::ranges::count(wanted, kernel) > 0) continue;
    retire({names_.map(kernel)});
    seconds_.erase(kernel);
  }
}

/// Families in a map of release 0.1.0 may part features that are exactly alike.
bool Run::splits_twins(const Stage& map, const GraphFile& graphs) const {
  if (!out_->files().is_current(map.file, map.fingerprint)) return false;
  const DictionaryMap stored = read_map(folder_.root / map.file, graphs);
  return with_twins_together(stored.families.labels, stored.neighbors) != stored.families.labels;
}

void Run::make_maps() {
  const GraphFile graphs = comm_.agreed([&] { return GraphFile(folder_.graphs()); });
  find_decoder();
  std::vector<Stage> stages;
  for (const std::string& kernel : main_kernel_first(settings_.kernel.types)) {
    const MapRecipe recipe = settings_.map_recipe(kernel, decoder_);
    const std::string fingerprint = recipe.fingerprint(graphs.fingerprint());
    const auto make = [this, &graphs, recipe, fingerprint](const Target& target) {
      const DictionaryMap map = make_map(comm_, graphs, activations_.value(), recipe);
      comm_.on_root([&] {
        write_config();
        write_map(target, map, fingerprint);
      });
    };
    stages.push_back({kernel, names_.map(kernel), fingerprint, names_.made_from_maps(), make});
  }
  comm_.on_root([&] {
    retire_other_maps();
    for (Stage& stage : stages) stage.is_outdated = splits_twins(stage, graphs);
  });
  seconds_.update(out_->ensure(stages));
}

Json Run::finish(bool analysed) {
  Json summary;
  comm_.on_root([&] {
    OwnFiles& files = out_->files();
    const Activations& activations = activations_.value();
    if (!analysed) {
      // `collect` on a finished run has changed nothing, and must not forget the maps.
      if (files.has(RunFolder::summary_file)) {
        summary = earlier_;
        return;
      }
      if (!files.is_current(names_.graphs(), settings_.graphs_fingerprint(activations.fingerprint())))
        retire(names_.made_from_activations());
    }
    write_config();
    summary = summarize_activations(activations.manifest(), comm_.size());
    if (analysed) {
      const RunResults results(folder_, settings_.kernel.types);
      summary.update(summarize_results(results));
      files.write(names_.features(), feature_table(results));
      files.write(names_.families(), family_table(results));
    }
    summary["seconds"] = seconds_;
    out_->finish(summary);
  });
  return summary;
}

}  // namespace

void claim_run_files(OwnFiles& files, const RunSettings& settings) {
  const RunFolder names;
  files.require_replaceable(names.config());
  for (const Path& name : {names.summary(), names.graphs(), names.features(), names.families(), names.report_page()})
    files.claim(name);
  for (const std::string& kernel : settings.kernel.types) files.claim(names.map(kernel));
}

Json collect_run(Output& out, const Device& device, const RunSettings& settings) {
  out.comm().agree([&] {
    if (!settings.activations.empty())
      bad_input("--activations leaves nothing to collect. Use it with `mechgraph run`");
  });
  Run run(out, settings);
  run.collect(device);
  return run.finish(false);
}

Json full_run(Output& out, const Device& device, const RunSettings& settings) {
  Run run(out, settings);
  run.collect(device);
  run.make_graphs();
  run.make_maps();
  return run.finish(true);
}

}  // namespace mechgraph
