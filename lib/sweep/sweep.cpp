#include "sweep/sweep.hpp"

#include <numeric>
#include <set>

#include "base/files.hpp"
#include "base/strings.hpp"
#include "features/activations/activations.hpp"
#include "features/pipeline/located_inputs.hpp"
#include "features/pipeline/run_request.hpp"
#include "features/results/run_summary.hpp"
#include "io/hash.hpp"
#include "job/migrate/results.hpp"
#include "job/migrate/sweeps.hpp"
#include "sweep/set_points.hpp"

namespace mechgraph {
namespace {

template <typename Settings>
Settings settings_at(const GridPoint& point) {
  Settings settings;
  const Options options = settings.options();
  assign(point.all, options);
  // A sweep that varies the precision has not chosen one, and `auto` is then a CPU's.
  const Option& precision = find_option(options, "precision", "");
  if (precision.values().front() == "auto") precision.set("int16");
  return settings;
}

constexpr const char* status_file = "task.json";

std::string identity_of(const CircuitSetting& search) {
  return search.model.sha256 + search.task.identity;
}

}  // namespace

struct Sweep::Record {
  std::string state, error, fingerprint;
  /// Unset in a record of format version 1.
  std::optional<Index> version;
};
MECHGRAPH_JSON(Sweep::Record, state, error, fingerprint, version)

Options SweepSettings::options() {
  // Only the names and kinds of these options are kept.
  RunRequest run;
  DiscoverSettings discover;
  Options targets = run.options();
  for (const Option& option : discover.options()) {
    if (std::ranges::count(targets, option.name, &Option::name) == 0) targets.push_back(option);
  }
  return join({{required(path_option("out", out.folder, "the folder to write")),
                enum_option("command", command, {"run", "circuit discover"}, "run, or \"circuit discover\"")},
               grid.options(targets)});
}

Sweep::Sweep(SweepSettings settings) : settings_(std::move(settings)), points_(settings_.grid.points()) {
  if (is_of_runs()) points_ = with_sets_expanded(points_);
  if (points_.front().varied.empty())
    bad_input("nothing varies. List an option's values under [vary], such as graph.window = 5, 10");
  for (Index task = 0; task < size(); ++task) {
    try {
      is_of_runs() ? run_settings(task).check() : discover_settings(task).check();
    } catch (const InputError& error) {
      bad_input("task {} of the sweep, as `{}`: {}", task, is_of_runs() ? "run" : "circuit discover", error.what());
    }
  }
}

RunSettings Sweep::run_settings(Index task) const {
  return settings_at<RunSettings>(points_[task]);
}

DiscoverSettings Sweep::discover_settings(Index task) const {
  auto search = settings_at<DiscoverSettings>(points_[task]);
  search.method.resolve_name(search.experiment.ablation == "zero");
  return search;
}

Path Sweep::collection(Index task) const {
  if (!is_of_runs()) return {};
  RunSettings run = run_settings(task);
  if (!run.activations.empty()) return {};
  // Where both can be read, the two give the same documents, and so share a collection.
  if (run.corpus.text_field == automatic_field) run.corpus.text_field = "text";
  return out().folder / "collections" / sha256(format_ini(run.source_options())).substr(0, 12);
}

std::vector<Index> Sweep::collectors(const std::vector<Index>& tasks) const {
  std::set<Path> seen{Path()};
  std::vector<Index> first;
  for (const Index task : tasks) {
    if (seen.insert(collection(task)).second) first.push_back(task);
  }
  return first;
}

std::string Sweep::fingerprint(Index task) const {
  if (is_of_runs()) {
    RunSettings run = run_settings(task);
    return fingerprint_of("", fingerprinted_run_options(without_machine_options(run.options())));
  }
  DiscoverSettings search = discover_settings(task);
  std::string circuits;
  for (const Path& file : search.input_files()) {
    if (file != search.experiment.task.name && std::filesystem::is_regular_file(file)) circuits += sha256_of_file(file);
  }
  Options options = without_machine_options(search.options());
  // Other methods do not read these, and sweeps were stored without them.
  if (search.method.name != "anneal")
    std::erase_if(options, [](const Option& option) { return option.name.starts_with("anneal."); });
  return fingerprint_of(circuits, options);
}

std::optional<Sweep::Record> Sweep::record_of(Index task) const {
  const Path file = folder(task) / status_file;
  if (!std::filesystem::exists(file)) return std::nullopt;
  const auto record = read_result<Record>(file);
  const bool is_its_own = record.version ? record.fingerprint == fingerprint(task)
                                         : is_version_1_task(record.fingerprint, points_[task].all);
  return is_its_own ? std::optional(record) : std::nullopt;
}

Sweep::Status Sweep::status(Index task) const {
  const std::optional<Record> record = record_of(task);
  if (!record) return {"missing"};
  if (record->state != "done") return {record->state, record->error};
  if (!std::filesystem::exists(ResultFolder{folder(task)}.summary())) return {"missing"};
  return {has_same_inputs(task) ? "done" : "outdated"};
}

std::string Sweep::stored_inputs(Index task) const {
  const Path file = ResultFolder{folder(task)}.summary();
  if (!is_of_runs()) return identity_of(read_result<CircuitSetting>(file));
  const auto summary = read_result<ActivationSummary>(file);
  return collection(task).empty() ? summary.activations_checksum : summary.inputs.identity();
}

std::string Sweep::current_inputs(Index task) const {
  const Communicator self = Communicator::self();
  if (!is_of_runs()) return identity_of(Experiment(self, {}, discover_settings(task).experiment).setting());
  const RunSettings run = run_settings(task);
  if (collection(task).empty()) return Activations(self, run.activations).manifest().total().checksum_text();
  CheckedTexts texts;
  return LocatedInputs(self, run, texts).inputs().identity();
}

bool Sweep::has_same_inputs(Index task) const {
  std::string key = collection(task);
  if (!is_of_runs()) {
    DiscoverSettings search = discover_settings(task);
    key = format_ini(search.experiment.options());
  } else if (key.empty()) {
    key = run_settings(task).activations;
  }
  const std::string stored = stored_inputs(task);
  try {
    if (!inputs_.contains(key)) inputs_.emplace(key, current_inputs(task));
  } catch (const InputError&) {
    inputs_.emplace(key, stored);
  }
  return inputs_.at(key) == stored;
}

void Sweep::record(Output& out, Index task, const Status& status) const {
  out.files().write_exactly(status_file,
                            format_json(Record{status.state, status.error, fingerprint(task), format_version}));
}

std::vector<Index> Sweep::all_tasks() const {
  std::vector<Index> tasks(size());
  std::iota(tasks.begin(), tasks.end(), 0);
  return tasks;
}

std::vector<Index> Sweep::unfinished_tasks() const {
  std::vector<Index> tasks = all_tasks();
  std::erase_if(tasks, [&](Index task) { return status(task).state == "done"; });
  return tasks;
}

bool Sweep::has_tasks_to_run() const {
  const auto is_older = [&](Index task) {
    const std::optional<Record> record = record_of(task);
    return record && !record->version && record->state == "done";
  };
  if (out().force || std::ranges::none_of(all_tasks(), is_older)) return true;
  if (unfinished_tasks().empty()) return false;
  bad_input(
      "an earlier release began the sweep in {}, and its defaults may differ. Repeat all its tasks with --force, which "
      "keeps each result that still holds, or choose another --out",
      out().folder.string());
}

void Sweep::in_folder(const std::function<void(Output&)>& work, Locking locking) const {
  Output own(Communicator::self(), out(), sweep_format, locking);
  own.open(input_files());
  work(own);
}

void Sweep::write_config() const {
  if (!has_tasks_to_run()) return;
  SweepSettings settings = settings_;
  const std::string text = "# Repeat this sweep with: mechgraph sweep --config sweep.ini\n" + config_stamp("sweep") +
                           format_ini(settings.options());
  in_folder([&](Output& own) { own.files().write_exactly(config().filename(), text); });
}

const std::vector<Path>& Sweep::input_files() const {
  if (input_files_) return *input_files_;
  std::set<std::string> sources;
  std::set<Path> files;
  for (Index task = 0; task < size(); ++task) try {
      if (!is_of_runs()) {
        for (const Path& file : discover_settings(task).experiment.input_files()) files.insert(file);
      } else if (const RunSettings run = run_settings(task);
                 sources.insert(collection(task).string() + run.activations.string()).second) {
        for (const Path& file : run.input_files()) files.insert(file);
      }
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): that task fails, and says why
    }
  return input_files_.emplace(files.begin(), files.end());
}

}  // namespace mechgraph
