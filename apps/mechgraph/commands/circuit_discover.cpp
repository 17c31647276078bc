#include "circuits/pipeline/cost.hpp"
#include "commands/commands.hpp"
#include "report/circuits/circuits_report.hpp"

namespace mechgraph {
namespace {

class DiscoverCommand : public ModelCommand {
 public:
  Options options() override { return join({destination_options(out_), settings_.options()}); }

  Result run(const Job& job) override {
    Output out(job.comm, out_, circuits_format);
    const SearchSummary summary = discover_circuits(out, job.use_device(settings_.experiment.compute), settings_);
    Result result{summary};
    job.comm.on_root([&] {
      result.document = search_document(summary);
      result.add_report(write_circuits_report({out_.folder}, out.files()));
    });
    return result;
  }

  bool resumes() const override { return true; }
  PlannedJob plan(const Job& job, const Platform& platform, const BatchJob& whole) override {
    PlannedJob planned{{out_, {whole}, settings_.input_files()}};
    SearchJob search(job.comm, {}, settings_);
    add_search_cost(search, count_due_runs(job.comm, search, out_),
                    platform.for_models.machine(settings_.experiment.compute), planned.cost);
    return planned;
  }

 protected:
  DiscoverSettings& settings() { return settings_; }

 private:
  Destination out_;
  DiscoverSettings settings_;
};

/// A search whose runs start from the operands, and only polish.
class PolishCommand : public DiscoverCommand {
 public:
  PolishCommand() { settings().method.name = "given"; }

  Options options() override {
    Options all = without(DiscoverCommand::options(), {"runs", "rename", "given", "method", "polish"});
    std::erase_if(all, [](const Option& option) {
      const auto is_in = [&](const char* section) { return option.name.starts_with(section); };
      return std::ranges::any_of(std::array{"anneal.", "discogp.", "acdc.", "eap.", "edge-pruning."}, is_in);
    });
    return all;
  }

  Result run(const Job& job) override {
    take_operands(job);
    return DiscoverCommand::run(job);
  }

  PlannedJob plan(const Job& job, const Platform& platform, const BatchJob& whole) override {
    take_operands(job);
    return DiscoverCommand::plan(job, platform, whole);
  }

 private:
  void take_operands(const Job& job) {
    settings().runs = std::ssize(job.operands);
    for (const std::string& file : job.operands) settings().given.push_back(std::filesystem::absolute(file));
  }
};

}  // namespace

CommandInfo circuit_discover_info() {
  return {"circuit discover", "", "find the edges of a model that carry a task",
          "mechgraph circuit discover --task aga --out runs/aga", make_command<DiscoverCommand>};
}

CommandInfo circuit_polish_info() {
  return {"circuit polish", "FILE...", "cut circuits down to the edges that they need",
          "mechgraph circuit polish runs/eap/circuit-00.json --out runs/polished", make_command<PolishCommand>};
}

}  // namespace mechgraph
