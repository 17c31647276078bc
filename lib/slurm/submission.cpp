#include "slurm/submission.hpp"

#include <fmt/ranges.h>

#include "base/files.hpp"
#include "base/progress.hpp"
#include "base/strings.hpp"
#include "job/ranks/session.hpp"
#include "slurm/shell.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr std::string_view job_script =
#include "job_script.inc"
    ;

Words resource_words(const Resources& wanted) {
  Words words{fmt::format("--nodes={}", wanted.nodes), fmt::format("--ntasks-per-node={}", wanted.ranks_on_a_node())};
  // Not --gpus-per-task: each rank sees its node's GPUs, and takes the one of its number there.
  if (wanted.gpus > 0) words.push_back(fmt::format("--gres=gpu:{}", wanted.gpus));
  if (wanted.cpus) words.push_back(fmt::format("--cpus-per-task={}", *wanted.cpus));
  for (const auto& [name, value] : {std::pair{"partition", &wanted.partition},
                                    {"account", &wanted.account},
                                    {"qos", &wanted.qos},
                                    {"mem", &wanted.memory},
                                    {"time", &wanted.time}}) {
    if (!value->empty()) words.push_back(fmt::format("--{}={}", name, *value));
  }
  // They come last, and so win.
  words.insert(words.end(), wanted.sbatch.begin(), wanted.sbatch.end());
  return words;
}

/// `previous` is the id of the job to wait for, if any.
std::string sbatch_command(const Site& site, const BatchJob& job, const Path& folder, const std::string& previous) {
  Words words{"sbatch", "--parsable", "--job-name=mechgraph-" + job.name,
              fmt::format("--output={}/{}-{}.log", replace_all(folder.string(), "%", "%%"), job.name,
                          job.array_size > 0 ? "%A_%a" : "%j")};
  const Resources& wanted = job.runs_a_model ? site.model : site.analysis;
  if (const Index seconds = site.warning_seconds(wanted); job.resumes && seconds > 0) {
    words.push_back(fmt::format("--signal=B:USR1@{}", seconds));
    if (seconds < site.signal_seconds)
      note(fmt::format("submit: {} is told to stop {} s before its end, a quarter of its time, not {} s", job.name,
                       seconds, site.signal_seconds));
  }
  if (job.array_size > 0) {
    words.push_back(fmt::format("--array=0-{}{}", job.array_size - 1,
                                site.max_running ? fmt::format("%{}", *site.max_running) : ""));
  }
  if (!previous.empty()) {
    words.push_back(fmt::format("--dependency={}:{}", job.after_any_end ? "afterany" : "afterok", previous));
    words.emplace_back("--kill-on-invalid-dep=yes");
  }
  std::ranges::copy(resource_words(wanted), std::back_inserter(words));
  words.insert(words.end(), {folder / "job.sbatch", folder / "site.sh", fs::read_symlink("/proc/self/exe")});
  words.insert(words.end(), job.arguments.begin(), job.arguments.end());
  for (std::string& word : words) word = shell_word(word);
  return fmt::to_string(fmt::join(words, " "));
}

void write_job_files(const Site& site, const Destination& out, const std::vector<Path>& inputs) {
  OwnFiles files(out, "", inputs, Locking::patiently);
  // In a checkout of mechgraph, slurm/ already has the script.
  const Path script = out.folder / "job.sbatch";
  if (!fs::is_regular_file(script) || read_file(script) != job_script) files.write_exactly("job.sbatch", job_script);
  Target settings = files.target("site.sh");
  // The lines of `setup` often hold a token.
  settings.withheld = Permissions::group_all | Permissions::others_all;
  write_file(settings, fmt::format("mpirun={}\nmpi={}\nmax_requeues={}\n{}\n",
                                   site.launcher == "mpirun" ? shell_word(own_mpirun().string()) : "",
                                   shell_word(site.mpi), site.max_requeues, fmt::join(site.setup, "\n")));
}

}  // namespace

std::vector<SentJob> submit(const Site& site, const Submission& submission, bool dry_run) {
  const Path folder = fs::absolute(submission.out.folder / "slurm").lexically_normal();
  if (!dry_run) {
    if (!output_of("command -v sbatch")) {
      bad_input("there is no sbatch here. Submit from a login node, or run the command itself, without `submit`");
    }
    submission.prepare();
    write_job_files(site, {folder, submission.out.force}, submission.inputs);
  }
  std::vector<SentJob> sent;
  Words ids;
  for (const BatchJob& job : submission.jobs) {
    const std::string command = sbatch_command(site, job, folder, ids.empty() ? "" : ids.back());
    const std::optional<std::string> answer = dry_run ? "ID_OF_" + job.name : output_of(command);
    if (!answer || trim(*answer).empty()) {
      if (!ids.empty()) output_of(fmt::format("scancel {}", fmt::join(ids, " ")));
      bad_input("sbatch refused the job {}, so none stays queued. Check the site file against: {}", job.name, command);
    }
    // Its last line is "id" or "id;cluster". Some sites print a banner before that.
    ids.push_back(shell_word(split(split(trim(*answer), '\n').back(), ';').front()));
    sent.push_back({job.name, command, dry_run ? std::nullopt : std::optional(ids.back())});
  }
  return sent;
}

}  // namespace mechgraph
