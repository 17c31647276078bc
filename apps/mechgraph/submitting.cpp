#include "submitting.hpp"

#include "base/strings.hpp"

namespace mechgraph {
namespace {

struct SubmitResult {
  std::vector<SentJob> jobs;
  /// An estimate of what the jobs will write.
  Index bytes;
  /// Set only for a command that runs a model.
  std::optional<JobCost> cost;
};
MECHGRAPH_JSON(SubmitResult, jobs, bytes, cost)

Hardware hardware_of(const Resources& wanted) {
  return {.is_here = false,
          .nodes = wanted.nodes,
          .ranks = wanted.ranks_on_a_node(),
          .cores = wanted.ranks_on_a_node() * wanted.cpus.value_or(1),
          .has_gpus = wanted.gpus > 0,
          .gpu_memory = wanted.gpus > 0 ? wanted.gpu_memory : std::nullopt,
          .node_memory = wanted.node_bytes(),
          .tflops = wanted.tflops};
}

void require_space(const Path& out, Index bytes) {
  const Path folder = nearest_folder(out);
  const auto free = static_cast<Index>(std::filesystem::space(folder).available);
  if (bytes <= free) return;
  bad_input(
      "about {:.2f} GB will be written, and {} has {:.2f} GB free. Choose another --out, or if that estimate is too "
      "high, pass --check-space false",
      bytes / 1e9, folder.string(), free / 1e9);
}

}  // namespace

Platform platform_of(const Site& site) {
  return {hardware_of(site.model), hardware_of(site.analysis), site.max_array_size};
}

Result send(const Site& site, const PlannedJob& planned, const SendSettings& settings) {
  const JobCost& cost = planned.cost;
  if (settings.check_space) require_space(planned.out.folder, cost.peak_disk_bytes());
  SubmitResult result{submit(site, planned, settings.dry_run), cost.peak_disk_bytes()};
  Document document;
  if (!cost.stages.empty()) {
    result.cost = cost;
    // As comments, so that a shell can take the whole output of a dry run.
    const std::string text = cost.document().for_terminal();
    for (const std::string_view line : split(trim(text), '\n'))
      document.lines(std::string(trim(fmt::format("# {}", line))));
  }
  for (const SentJob& job : result.jobs)
    document.lines(job.id ? fmt::format("submitted {} as job {}", job.name, *job.id) : job.command);
  if (!settings.dry_run) document.text("the logs go to " + (planned.out.folder / "slurm").string());
  return {.json = result, .document = document};
}

}  // namespace mechgraph
