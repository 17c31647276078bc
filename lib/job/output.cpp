#include "job/output.hpp"

#include <fnmatch.h>

#include <cmath>

#include "base/memory.hpp"
#include "base/progress.hpp"
#include "io/hash.hpp"
#include "io/ini.hpp"

namespace mechgraph {

std::string fingerprint_of(std::string_view inputs, const Options& options) {
  return Hasher().add(inputs).add("\n").add(format_ini(options)).finish();
}

void Output::open(const std::vector<Path>& texts) {
  if (is_open_) return;
  const std::string busy = comm_.from_root([&]() -> std::string {
    try {
      files_.emplace(out_, format_, texts, locking_);
      return "";
    } catch (const FolderBusy& error) {
      return error.what();
    }
  });
  if (!busy.empty()) throw FolderBusy(busy);
  is_open_ = true;
}

void Output::start(const JobPlan& plan) {
  out_.inputs.insert(out_.inputs.end(), plan.other_inputs.begin(), plan.other_inputs.end());
  open(plan.texts);
  config_ = plan.config;
  comm_.on_root([&] {
    for (const CostlyFiles& costly : plan.costly) refuse_or_retire(costly);
    if (!config_.empty()) files().require_replaceable(ResultFolder::config_file);
    if (files().has(ResultFolder::summary_file)) files().require_replaceable(ResultFolder::summary_file);
    for (const std::string& name : plan.late_files) files().claim(name);
  });
}

void Output::refuse_or_retire(const CostlyFiles& costly) {
  // A job may name a costly file for each of 100,000 prompts.
  const bool is_one_file = costly.pattern.find_first_of("*?[") == std::string::npos;
  std::vector<std::string> foreign = is_one_file ? std::vector{costly.pattern} : files().names();
  std::erase_if(foreign, [&](const std::string& name) {
    return !files().has(name) || ::fnmatch(costly.pattern.c_str(), name.c_str(), 0) != 0 ||
           files().fingerprint(name).starts_with(costly.fingerprint);
  });
  if (foreign.empty()) return;
  if (!out_.force) {
    bad_input("{} holds {}, such as {}. Choose another --out, or replace what is there with --force", folder().string(),
              costly.if_foreign, foreign.front());
  }
  // A job without a format is a guest in the folder, whose summary is not its own.
  for (const auto& names :
       {format_.empty() ? std::vector<std::string>() : ResultFolder::presentation(), costly.dependents, foreign}) {
    for (const std::string& name : names) files().retire(name);
  }
}

bool Output::is_done(const Stage& stage) {
  const auto is_current = [&](const std::string& name) { return files().is_current(name, stage.fingerprint); };
  const auto is_kept = [&](const std::string& name) { return files().is_kept(name); };
  return !(stage.repeats_if_forced && out_.force) && is_current(stage.file) &&
         std::ranges::all_of(stage.parts, is_current) && std::ranges::all_of(stage.views, is_kept);
}

void Output::retire(const Stage& stage) {
  const auto replace = [&](const std::string& name) {
    files().claim(name);
    files().retire(name);
  };
  for (const std::string& name : stage.dependents) files().retire(name);
  replace(stage.file);
  std::ranges::for_each(stage.views, replace);
  bool follows_gap = false;
  for (const std::string& name : stage.parts) {
    if (!follows_gap && files().is_current(name, stage.fingerprint)) continue;
    replace(name);
    follows_gap = stage.has_ordered_parts;
  }
  for (const auto& [name, fingerprint] : stage.checkpoints) {
    if (!files().is_current(name, fingerprint)) replace(name);
  }
}

void Output::remove_checkpoints(const Stage& stage) {
  for (const auto& checkpoint : stage.checkpoints) files().remove(checkpoint.first);
}

std::vector<Index> Output::due(const std::vector<Stage>& stages) {
  return comm_.from_root([&] {
    std::vector<Index> places;
    for (Index place = 0; place < std::ssize(stages); ++place) {
      if (!is_done(stages[place])) {
        retire(stages[place]);
        places.push_back(place);
        continue;
      }
      // A job that was killed just after writing its result has left its checkpoints.
      if (!is_preview()) remove_checkpoints(stages[place]);
    }
    // Such a job may write nothing more, and --force may have given up its damaged config.
    if (places.empty() && !is_preview() && !files().has(ResultFolder::config_file)) write_config();
    return places;
  });
}

std::map<std::string, double> Output::ensure(const std::vector<Stage>& stages) {
  const std::vector<Index> places = due(stages);
  std::map<std::string, double> seconds;
  for (Index place = 0; place < std::ssize(stages); ++place) {
    const Stage& stage = stages[place];
    if (!std::ranges::binary_search(places, place)) {
      note(fmt::format("{}: already done", stage.name));
      continue;
    }
    const Activity activity(stage.name);
    const Stopwatch stopwatch;
    stage.make(target(stage.file, stage.fingerprint));
    comm_.on_root([&] { remove_checkpoints(stage); });
    release_freed_memory();
    seconds[stage.name] = std::round(stopwatch.seconds() * 1000) / 1000;
    note(fmt::format("{}: done in {:.1f} s", stage.name, stopwatch.seconds()));
  }
  return seconds;
}

void Output::drop(const std::vector<std::string>& names, const std::vector<std::string>& dependents) {
  comm_.on_root([&] {
    if (std::ranges::none_of(names, [&](const std::string& name) { return files().has(name); })) return;
    for (const std::string& name : dependents) files().retire(name);
    for (const std::string& name : names) files().retire(name);
  });
}

SharedFiles Output::share(const std::vector<Stage>& stages) {
  SharedFiles shared{folder()};
  comm_.on_root([&] {
    std::map<std::string, std::string> fingerprints;
    for (const Stage& stage : stages) {
      fingerprints[stage.file] = stage.fingerprint;
      for (const std::string& name : stage.parts) fingerprints[name] = stage.fingerprint;
      for (const std::string& name : stage.views) fingerprints[name] = stage.fingerprint;
      fingerprints.insert(stage.checkpoints.begin(), stage.checkpoints.end());
    }
    write_config();
    shared = files().share(fingerprints);
  });
  shared.withheld = comm_.broadcast_value(shared.withheld);
  comm_.broadcast(shared.lock_owner);
  return shared;
}

Target Output::target(const std::string& name, const std::string& fingerprint) {
  if (!comm_.is_root()) return folder() / name;
  Target file = files().target(name, fingerprint);
  // The config comes before each new file, so that it always describes what is there.
  file.before_rename = [this, record = file.before_rename](const Path& temporary) {
    write_config();
    record(temporary);
  };
  return file;
}

bool Output::has(const std::string& name) {
  return comm_.from_root([&] { return files().has(name); });
}

void Output::write_config() {
  if (!config_.empty()) files().write_exactly(ResultFolder::config_file, config_);
}

void Output::finish(const Json& summary, const std::map<std::string, std::string>& tables) {
  const std::string text = format_json(summary);
  if (!files().was_last_written(ResultFolder::summary_file, text)) {
    // The old summary must not vouch for new tables, nor the old page for the new summary.
    if (!tables.empty()) files().retire(ResultFolder::summary_file);
    files().retire(ResultFolder().report_page());
  }
  write_config();
  for (const auto& [name, content] : tables) files().write(name, content);
  files().write_exactly(ResultFolder::summary_file, text, summary.value("fingerprint", ""));
}

}  // namespace mechgraph
