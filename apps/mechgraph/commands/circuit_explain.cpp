#include "commands/commands.hpp"
#include "effects/pipeline/explain.hpp"
#include "report/attribution/attribution_report.hpp"

namespace mechgraph {
namespace {

class ExplainCommand : public ModelCommand {
 public:
  Options options() override {
    return join({destination_options(out_),
                 {integer_option("top", top_, 1, 50, "features to print for each circuit")},
                 settings_.options()});
  }

  Result run(const Job& job) override {
    Output out(job.comm, out_, explained_format);
    const ExplainedResult explained = open(job, job.use_device(settings_.split.given.experiment.compute)).run(out);
    Result result{.json = explained, .document = explained_document(explained)};
    job.comm.on_root([&] {
      for (const ExplainedCircuit& circuit : explained.circuits)
        result.document.heading(circuit.name).linked_table(feature_table(circuit.features, {top_}));
      result.add_report(write_explained_report({out_.folder}, out.files()));
    });
    return result;
  }

  bool resumes() const override { return true; }
  PlannedJob plan(const Job& job, const Platform& platform, const BatchJob& whole) override {
    const Machine machine = platform.for_models.machine(settings_.split.given.experiment.compute);
    ExplainedCircuits circuits = open(job, machine.device);
    Output preview(job.comm, out_, explained_format, Locking::none);
    return {{out_, {whole}, circuits.plan(out_.folder).texts}, circuits.cost(preview, machine)};
  }

 private:
  ExplainedCircuits open(const Job& job, const Device& device) const {
    return {job.comm, device, {job.operands.begin(), job.operands.end()}, settings_};
  }

  Destination out_;
  ExplainSettings settings_;
  Index top_ = 5;
};

}  // namespace

CommandInfo circuit_explain_info() {
  return {"circuit explain", "FILE...", "say which features a circuit's edges carry",
          "mechgraph circuit explain examples/circuits/ioi/*.txt --run runs/layers --out runs/explained",
          make_command<ExplainCommand>};
}

}  // namespace mechgraph
