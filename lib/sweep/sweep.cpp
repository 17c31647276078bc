#include "sweep/sweep.hpp"

#include <numeric>
#include <set>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/strings.hpp"

namespace mechgraph {
namespace {

template <typename Settings>
Settings settings_at(const GridPoint& point) {
  Settings settings;
  assign(point.all, settings.options());
  return settings;
}

Path status_file(const Path& folder) {
  return folder / "task.json";
}

}  // namespace

Options SweepSettings::options() {
  // Only the names and kinds of these options are kept.
  RunSettings run;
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
  return settings_at<DiscoverSettings>(points_[task]);
}

Path Sweep::collection(Index task) const {
  if (!is_of_runs()) return {};
  RunSettings run = run_settings(task);
  if (!run.activations.empty()) return {};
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
  Hasher hasher;
  for (const Assignment& option : points_[task].all) {
    if (option.name != "device" && option.name != "threads")
      hasher.add(fmt::format("{}={}\n", option.name, option.value));
  }
  return hasher.finish();
}

Sweep::Status Sweep::status(Index task) const {
  const Path file = status_file(folder(task));
  if (!std::filesystem::exists(file)) return {"missing"};
  const Json json = read_json(file);
  const JsonFields fields(json, file.string());
  const Status found{fields.get<std::string>("state"), fields.get<std::string>("error")};
  const bool is_gone = found.state == "done" && !std::filesystem::exists(RunFolder{folder(task)}.summary());
  return is_gone || fields.get<std::string>("fingerprint") != fingerprint(task) ? Status{"missing"} : found;
}

void Sweep::record(Index task, const Status& status) const {
  make_folder(folder(task));
  write_json(status_file(folder(task)),
             {{"state", status.state}, {"error", status.error}, {"fingerprint", fingerprint(task)}});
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

void Sweep::write_config() const {
  RunFolder{out().folder}.require_no_other_use(sweep_format, out().force);
  make_folder(out().folder);
  SweepSettings settings = settings_;
  write_file(config(),
             "# Repeat this sweep with: mechgraph sweep --config sweep.ini\n" + format_ini(settings.options()));
}

}  // namespace mechgraph
