#include "features/pipeline/run.hpp"

#include "base/files.hpp"
#include "base/progress.hpp"
#include "features/kernels/map_file.hpp"
#include "features/pipeline/origin.hpp"
#include "features/pipeline/source.hpp"
#include "features/pipeline/summary.hpp"
#include "features/pipeline/tables.hpp"
#include "storage/folder_lock.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

/// A run folder while this job is its writer. Every member is collective.
class Run {
 public:
  Run(const Communicator& comm, RunSettings settings, const Destination& out);

  void collect(const Device& device);
  void make_graphs();
  void make_maps();
  /// Writes config.ini and summary.json, and with `analysed` the tables too.
  Json finish(bool analysed);

 private:
  bool is_done(const std::string& stage, const Path& file, const std::string& format, const std::string& fingerprint);
  /// If a kernel reads it.
  void find_decoder();
  void record(const std::string& stage, const Stopwatch& stopwatch);

  Communicator comm_;
  RunSettings settings_;
  RunFolder folder_;
  bool force_;
  std::optional<ActivationSource> source_;
  std::optional<Activations> activations_;
  std::shared_ptr<const Decoder> decoder_;
  std::optional<FolderLock> lock_;
  /// On the root. A stage that is skipped keeps the time that it once took.
  Json seconds_ = Json::object();
};

Run::Run(const Communicator& comm, RunSettings settings, const Destination& out)
    : comm_(comm), settings_(std::move(settings)), folder_{out.folder}, force_(out.force) {
  comm.agree([&] { settings_.check(); });
  if (settings_.activations.empty()) {
    source_.emplace(comm, settings_).resolve(settings_);
  } else {
    if (settings_.corpus.is_given()) warn("--activations is given, so the options for the corpus are not used");
    // They are only recorded, for what needs the weights later.
    for (std::string* name : {&settings_.model.name, &settings_.dictionary.name}) {
      if (fs::exists(*name)) *name = fs::absolute(*name).lexically_normal();
    }
    activations_.emplace(comm, settings_.activations);
    find_decoder();
  }
  comm.on_root([&] {
    lock_.emplace(folder_.root);
    folder_.require_no_other_use(run_format, force_);
    folder_.tidy();
    if (fs::exists(folder_.summary())) seconds_ = read_json(folder_.summary()).value("seconds", seconds_);
  });
}

void Run::find_decoder() {
  const auto reads_it = [](const std::string& name) { return find_kernel(name).reads == GraphKernel::Reads::decoder; };
  if (decoder_ || std::ranges::none_of(settings_.kernel.types, reads_it)) return;
  decoder_ = comm_.root_first(
      [&] { return load_decoder(with_origin(settings_).dictionary, activations_.value().manifest()); });
}

void Run::record(const std::string& stage, const Stopwatch& stopwatch) {
  seconds_[stage] = std::round(stopwatch.seconds() * 1000) / 1000;
  note(fmt::format("{}: done in {:.1f} s", stage, stopwatch.seconds()));
}

bool Run::is_done(const std::string& stage, const Path& file, const std::string& format,
                  const std::string& fingerprint) {
  bool done = false;
  comm_.on_root([&] { done = is_up_to_date(file, format, fingerprint); });
  if (done) note(fmt::format("{}: already done", stage));
  return comm_.broadcast_value(done);
}

void Run::collect(const Device& device) {
  if (!source_) return;
  CollectionState state{};
  comm_.on_root([&] { state = source_->inspect(folder_.activations(), force_); });
  if (comm_.broadcast_value(state) == CollectionState::finished) {
    note("collect: already done");
  } else {
    const Stopwatch stopwatch;
    // The weights are read first, so that nothing is removed for a dictionary that turns out to be bad.
    const EncodeFunction encode = source_->load(device);
    comm_.on_root([&] {
      if (state == CollectionState::foreign) {
        folder_.remove_graphs();
        remove_collection(folder_.activations());
        seconds_ = Json::object();
      }
      if (!fs::exists(folder_.summary())) write_file(folder_.config(), settings_.as_config());
    });
    source_->collect(folder_.activations(), encode, device);
    record("collect", stopwatch);
  }
  activations_.emplace(comm_, folder_.activations());
}

void Run::make_graphs() {
  const Activations& activations = activations_.value();
  const std::string fingerprint = settings_.graphs_fingerprint(activations.fingerprint());
  if (is_done("graphs", folder_.graphs(), graphs_format, fingerprint)) return;
  const Stopwatch stopwatch;
  const BuiltGraphs graphs = build_graphs(comm_, activations, settings_.select, settings_.graph);
  comm_.on_root([&] { folder_.remove_graphs(); });
  write_graphs(comm_, folder_.graphs(), graphs, activations.vocabulary(), fingerprint);
  note(fmt::format("graphs: {}", describe_selection(graphs.verdicts)));
  record("graphs", stopwatch);
}

void Run::make_maps() {
  std::optional<GraphFile> graphs;
  comm_.agree([&] { graphs.emplace(folder_.graphs()); });
  find_decoder();
  KernelInputs inputs = settings_.kernel_inputs();
  inputs.decoder = decoder_;
  for (const std::string& kernel : settings_.kernel.types) {
    const MapRecipe recipe{&find_kernel(kernel), inputs, settings_.cluster, settings_.family};
    const std::string fingerprint = recipe.fingerprint(graphs.value().fingerprint());
    if (is_done(kernel, folder_.map(kernel), map_format, fingerprint)) continue;
    const Stopwatch stopwatch;
    const DictionaryMap map = make_map(comm_, graphs.value(), activations_.value(), recipe);
    comm_.on_root([&] {
      make_folder(folder_.maps());
      write_map(folder_.map(kernel), map, fingerprint);
    });
    record(kernel, stopwatch);
  }
}

Json Run::finish(bool analysed) {
  Json summary;
  comm_.on_root([&] {
    // `collect` on a finished run has changed nothing, and must not forget the maps.
    if (!analysed && fs::exists(folder_.summary())) {
      summary = read_json(folder_.summary());
      return;
    }
    summary = summarize_activations(activations_.value().manifest(), comm_.size());
    if (analysed) {
      const RunResults results(folder_, settings_.kernel.types);
      summary.update(summarize_results(results));
      write_feature_table(folder_.features(), results);
      write_family_table(folder_.families(), results);
    }
    summary["seconds"] = seconds_;
    write_file(folder_.config(), settings_.as_config());
    write_json(folder_.summary(), summary);
  });
  return summary;
}

}  // namespace

Json collect_run(const Communicator& comm, const Device& device, const RunSettings& settings, const Destination& out) {
  comm.agree([&] {
    if (!settings.activations.empty())
      bad_input("--activations leaves nothing to collect. Use it with `mechgraph run`");
  });
  Run run(comm, settings, out);
  run.collect(device);
  return run.finish(false);
}

Json full_run(const Communicator& comm, const Device& device, const RunSettings& settings, const Destination& out) {
  Run run(comm, settings, out);
  run.collect(device);
  run.make_graphs();
  run.make_maps();
  return run.finish(true);
}

}  // namespace mechgraph
