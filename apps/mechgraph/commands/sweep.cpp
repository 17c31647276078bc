#include "sweep/sweep.hpp"

#include <fmt/ranges.h>

#include "base/shown_path.hpp"
#include "commands/commands.hpp"
#include "report/circuits/circuits_report.hpp"
#include "report/features/run_report.hpp"
#include "report/sweep/sweep_report.hpp"
#include "submitting.hpp"
#include "sweep/cost.hpp"
#include "sweep/merge.hpp"
#include "sweep/tasks.hpp"
#include "sweep_plan.hpp"

namespace mechgraph {
namespace {

constexpr int exit_unfinished = 1;

/// What the commands of a sweep share.
class SweepCommand : public Command {
 public:
  Options options() override {
    return join({settings_.options(), {force_option(settings_.out)}, hidden_options(settings_.out)});
  }
  bool resumes() const override { return true; }

 protected:
  /// Collective.
  Sweep open(const Job& job) const {
    return job.comm.root_first([&] { return Sweep(settings_); });
  }

  static TaskHost host_of(const Job& job) {
    return {[&job](const ComputeSettings& compute) { job.use_threads(compute); },
            [&job](const ComputeSettings& compute) { return job.use_device(compute); },
            [](Output& out) { write_run_report(out, out.folder()); },
            [](Output& out) { out.comm().on_root([&] { write_circuits_report({out.folder()}, out.files()); }); }};
  }

  /// Collective.
  static Result merge(const Job& job, const Sweep& sweep) {
    Result result;
    job.comm.on_root([&] {
      const Path& folder = sweep.out().folder;
      if (!std::filesystem::is_directory(folder)) bad_input("there is no sweep in {} yet", folder.string());
      sweep.in_folder([&](Output& out) {
        const SweepSummary summary = merge_sweep(sweep, out);
        const Path report = write_sweep_report({folder}, out.files());
        result = {.json = summary,
                  .exit_code = summary.unfinished.empty() ? 0 : exit_unfinished,
                  .document = summary.document()};
        result.document.facts({{"table", shown_path(summary.table)}});
        result.add_report(report);
      });
    });
    return result;
  }

 private:
  SweepSettings settings_;
};

class WholeSweep : public SweepCommand {
 public:
  Result run(const Job& job) override {
    const Sweep sweep = open(job);
    job.comm.on_root([&] { sweep.write_config(); });

    run_tasks(job.comm, sweep, sweep.all_tasks(), host_of(job));
    return merge(job, sweep);
  }

  bool has_cost() const override { return true; }
  PlannedJob plan(const Job& job, const Platform& platform, const BatchJob& /*whole*/) override {
    return plan_sweep(open(job), platform);
  }
};

class ListTasks : public SweepCommand {
 public:
  Result run(const Job& job) override {
    const Sweep sweep = open(job);
    Result result;
    job.comm.on_root([&] {
      Table table{{"point", "state"}};
      for (const Assignment& option : sweep.point(0).varied) table.front().push_back(option.name);
      for (const Index task : sweep.all_tasks()) {
        table.push_back({std::to_string(task), sweep.status(task).state});
        result.json.push_back({{"task", task}, {"state", table.back().back()}, {"folder", sweep.folder(task)}});
        for (const Assignment& option : sweep.point(task).varied) {
          table.back().push_back(option.value);
          result.json.back()["options"][option.name] = option.value;
        }
      }
      result.document.table(table);
    });
    return result;
  }
};

template <bool OnlyCollect>
class SomeTasks : public SweepCommand {
 public:
  Options options() override {
    return join(
        {SweepCommand::options(),
         {text_option("sweep.tasks", tasks_, "such as 0-3,7; by default all"),
          integer_option("sweep.shares", shares_, 1, Grid::max_points, "deal the tasks out to this number of jobs"),
          integer_option("sweep.share", share_, 0, Grid::max_points, "and take this job's")}});
  }

  Result run(const Job& job) override {
    const Sweep sweep = open(job);
    const std::vector<Index> mine = job.comm.agreed([&] { return my_tasks(sweep); });
    job.comm.on_root([&] { sweep.check_folder(); });
    TaskOutcomes tasks;
    if (OnlyCollect) {
      tasks.failed = collect_for_tasks(job.comm, sweep, mine, host_of(job));
      if (tasks.failed.empty()) tasks.done = mine;
    } else {
      tasks = run_tasks(job.comm, sweep, mine, host_of(job));
    }
    Document document;
    for (const auto& [label, numbers] : {std::pair{OnlyCollect ? "collected for" : "done:", &tasks.done},
                                         {"left to another job:", &tasks.skipped},
                                         {"failed:", &tasks.failed}}) {
      if (!numbers->empty()) document.text(fmt::format("{} tasks {}", label, format_ranges(*numbers)));
    }
    return {.json = {{"tasks", mine}, {"failed", tasks.failed}, {"skipped", tasks.skipped}},
            .exit_code = tasks.failed.empty() ? 0 : exit_unfinished,
            .document = document};
  }

  bool has_cost() const override { return true; }
  PlannedJob plan(const Job& job, const Platform& platform, const BatchJob& whole) override {
    const Sweep sweep = open(job);
    const std::vector<Index> mine = my_tasks(sweep);
    sweep.check_folder();
    const bool runs_a_model = OnlyCollect || !sweep.is_of_runs();
    const Hardware& hardware = runs_a_model ? platform.for_models : platform.for_analysis;
    return {{sweep.out(), {{whole.name, whole.arguments, runs_a_model}}, sweep.input_files()},
            cost_of_tasks(sweep, mine, OnlyCollect ? RunDepth::activations : RunDepth::maps, hardware, hardware).cost};
  }

 private:
  std::vector<Index> my_tasks(const Sweep& sweep) const {
    if (share_ >= shares_) bad_input("sweep.share ({}) must be below sweep.shares ({})", share_, shares_);

    const std::vector<Index> all = tasks_.empty() ? sweep.all_tasks() : parse_ranges(tasks_, sweep.size());
    std::vector<Index> mine;
    for (Index i = share_; i < std::ssize(all); i += shares_) mine.push_back(all[i]);
    return mine;
  }

  std::string tasks_;
  Index shares_ = 1;
  Index share_ = 0;
};

class MergeTasks : public SweepCommand {
 public:
  Options options() override {
    return join({SweepCommand::options(),
                 {path_option("resubmit", site_, "a site file, with which to submit the missing and failed tasks")}});
  }

  Result run(const Job& job) override {
    const Sweep sweep = open(job);
    Result result = merge(job, sweep);
    job.comm.on_root([&] {
      if (result.exit_code == 0) return;
      if (site_.empty()) {
        result.document.text("The same sweep again, here or through `submit`, does only what is left");
        return;
      }
      const Site site = Site::read(site_);
      const Result sent = send(site, plan_sweep(sweep, platform_of(site)), {});
      result.json["jobs"] = sent.json["jobs"];
      result.document.append(sent.document);
      result.exit_code = 0;
    });
    return result;
  }

 private:
  Path site_;
};

}  // namespace

CommandInfo sweep_info() {
  return {"sweep", "", "repeat run or circuit discover for each value of --vary.OPTION",
          "mechgraph sweep --config configs/demo.ini --vary.graph.window 5,10,15 --out runs/grid",
          make_command<WholeSweep>};
}

CommandInfo sweep_list_info() {
  return {"sweep list", "", "list a sweep's tasks and their states",
          "mechgraph sweep list --config runs/grid/sweep.ini", make_command<ListTasks>};
}

CommandInfo sweep_collect_info() {
  return {"sweep collect", "", "collect the activations that a sweep's tasks share",
          "mechgraph sweep collect --config configs/sweep-grid.ini --out runs/grid", make_command<SomeTasks<true>>};
}

CommandInfo sweep_run_info() {
  return {"sweep run", "", "run some of a sweep's tasks",
          "mechgraph sweep run --config runs/grid/sweep.ini --sweep.tasks 3,7", make_command<SomeTasks<false>>};
}

CommandInfo sweep_merge_info() {
  return {"sweep merge", "", "write a sweep's table, and say what is missing from it",
          "mechgraph sweep merge --config runs/grid/sweep.ini --resubmit site.ini", make_command<MergeTasks>};
}

}  // namespace mechgraph
