#include "submitting.hpp"

#include "base/error.hpp"

namespace mechgraph {

Result send(const Site& site, const Submission& submission, const SendSettings& settings) {
  Path existing = std::filesystem::absolute(submission.out.folder);
  while (!std::filesystem::exists(existing)) existing = existing.parent_path();
  const double free = std::filesystem::space(existing).available;
  const std::string space = fmt::format("about {:.2f} GB will be written, and {} has {:.2f} GB free",
                                        submission.bytes / 1e9, existing.string(), free / 1e9);
  if (settings.check_space && submission.bytes > free) {
    bad_input("{}. Choose another --out, or if that estimate is too high, pass --check-space false", space);
  }

  Result result{{{"jobs", submit(site, submission, settings.dry_run)}, {"bytes", submission.bytes}}};
  result.text = fmt::format("# {}\n", space);
  for (const Json& job : result.json["jobs"]) {
    result.text += settings.dry_run ? job["command"].get<std::string>() + "\n"
                                    : fmt::format("submitted {} as job {}\n", job["name"].get<std::string>(),
                                                  job["id"].get<std::string>());
  }
  if (!settings.dry_run) result.text += fmt::format("the logs go to {}\n", (submission.out.folder / "slurm").string());
  return result;
}

}  // namespace mechgraph
