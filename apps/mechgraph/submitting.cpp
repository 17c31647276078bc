#include "submitting.hpp"

#include "base/error.hpp"

namespace mechgraph {
namespace {

struct SubmitResult {
  std::vector<SentJob> jobs;
  /// A rough estimate of what the jobs will write.
  double bytes;
};
MECHGRAPH_JSON(SubmitResult, jobs, bytes)

}  // namespace

Result send(const Site& site, const Submission& submission, const SendSettings& settings) {
  Path existing = std::filesystem::absolute(submission.out.folder);
  while (!std::filesystem::exists(existing)) existing = existing.parent_path();
  const double free = std::filesystem::space(existing).available;
  const std::string space = fmt::format("about {:.2f} GB will be written, and {} has {:.2f} GB free",
                                        submission.bytes / 1e9, existing.string(), free / 1e9);
  if (settings.check_space && submission.bytes > free) {
    bad_input("{}. Choose another --out, or if that estimate is too high, pass --check-space false", space);
  }

  const SubmitResult result{submit(site, submission, settings.dry_run), submission.bytes};
  Document document;
  document.lines("# " + space);
  for (const SentJob& job : result.jobs)
    document.lines(job.id ? fmt::format("submitted {} as job {}", job.name, *job.id) : job.command);
  if (!settings.dry_run) document.text("the logs go to " + (submission.out.folder / "slurm").string());
  return {.json = result, .document = document};
}

}  // namespace mechgraph
