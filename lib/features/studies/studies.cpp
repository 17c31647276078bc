#include "features/studies/studies.hpp"

#include <fmt/ranges.h>

#include "base/files.hpp"
#include "base/progress.hpp"
#include "base/strings.hpp"
#include "base/version.hpp"
#include "storage/folder_lock.hpp"

namespace mechgraph {
namespace {

std::vector<Study> all_studies() {
  return {baselines_study(), grid_study(), cutoffs_study(), code_study(), bootstrap_study(), stability_study()};
}

/// The names in their one spelling, whether spaces or commas part them.
std::vector<std::string> checked_names(const std::vector<std::string>& operands) {
  std::vector<std::string> known = study_names();
  known.emplace_back("all");
  std::vector<std::string> names;
  for (const std::string& operand : operands) {
    for (const std::string_view word : split(operand, ',')) {
      if (trim(word).empty()) continue;
      names.push_back(canonical_name(trim(word)));
      if (std::ranges::count(known, names.back()) > 0) continue;
      bad_input("there is no study \"{}\".{} They are {}", word, suggestion(names.back(), known),
                fmt::join(known, ", "));
    }
  }
  if (names.empty()) bad_input("no study is named. They are {}", fmt::join(known, ", "));
  return names;
}

std::string fingerprint_of(const Subject& subject) {
  StudySettings settings = subject.settings;
  RunSettings run = subject.run.settings;
  return mechgraph::fingerprint_of(subject.run.graphs.fingerprint() + version(),
                                   join({settings.options(), run.analysis_options()}));
}

/// Null if it must be computed. What was left out once may be possible now.
Json stored_result(const Path& file, const std::string& fingerprint) {
  if (!std::filesystem::exists(file)) return {};
  const Json stored = Json::parse(read_file(file), nullptr, /*allow_exceptions=*/false);
  const bool holds = stored.is_object() && stored.value("fingerprint", Json()) == fingerprint;
  return holds && !stored.contains("omitted") && !stored.contains("skipped") ? stored : Json();
}

std::string as_markdown(const Study& study, const Json& result) {
  std::string text = fmt::format("## {}\n\n", study.name);
  if (result.contains("skipped")) return text + fmt::format("Skipped: {}.\n\n", result["skipped"].get<std::string>());
  if (result.contains("omitted")) {
    text += fmt::format("What needs the dictionary is left out: {}.\n\n", result["omitted"].get<std::string>());
  }
  return text + study.tables(result);
}

}  // namespace

std::vector<std::string> study_names() {
  return column(all_studies(), &Study::name);
}

void check_studies(const Path& run, const std::vector<std::string>& names) {
  checked_names(names);
  const FinishedRun finished(run);
}

StudyResults run_studies(const Communicator& comm, const Path& run, const std::vector<std::string>& names,
                         const StudySettings& settings, bool force, const DeviceSource& device) {
  const std::vector<std::string> wanted = comm.agreed([&] { return checked_names(names); });
  Subject subject(comm, run, settings);
  const std::string fingerprint = fingerprint_of(subject);
  const Path folder = subject.run.folder.studies();
  std::optional<FolderLock> lock;
  comm.on_root([&] {
    lock.emplace(folder);
    remove_unfinished_files(folder);
  });

  StudyResults results;
  for (const Study& study : all_studies()) {
    const bool is_named = std::ranges::count(wanted, study.name) > 0;
    if (!is_named && std::ranges::count(wanted, "all") == 0) continue;
    const Path file = folder / (study.name + ".json");
    Json result;
    comm.on_root([&] { result = force ? Json() : stored_result(file, fingerprint); });
    if (comm.any(!result.is_null())) {
      note(fmt::format("{}: already done", study.name));
    } else {
      const Stopwatch stopwatch;
      result = study.compute(subject, device);
      result.update({{"format", "mechgraph.study"},
                     {"version", format_version},
                     {"study", study.name},
                     {"fingerprint", fingerprint},
                     {"features", subject.run.graphs.size()}});
      note(fmt::format("{}: done in {:.1f} s", study.name, stopwatch.seconds()));
    }
    comm.on_root([&] {
      if (is_named && result.contains("skipped")) {
        bad_input("this run cannot have the study {}: {}", study.name, result["skipped"].get<std::string>());
      }
      const std::string markdown = as_markdown(study, result);
      write_file(folder / (study.name + ".md"), markdown);
      write_json(file, result);
      results.json[study.name] = result;
      results.tables += markdown;
    });
  }
  return results;
}

}  // namespace mechgraph
