#include "attribute/pipeline/regroup.hpp"

#include "attribute/results/graph_documents.hpp"
#include "commands/commands.hpp"
#include "report/attribution/attribution_report.hpp"

namespace mechgraph {
namespace {

class RegroupCommand : public ModelCommand {
 public:
  Options options() override {
    return join({edit_.options(),
                 {given_.intervene_option(), force_option(out_),
                  paths_option("run", given_.transcoders.runs, "the transcoders' runs, if they have moved")},
                 moved_.options(),
                 without(given_.compute.options(), {"precision"})});
  }

  Result run(const Job& job) override {
    const AttributeSettings settings = job.comm.agreed([&] { return settings_of(job); });
    TracingModel model(job.comm, settings, job.use_device(settings.compute), host_budget(job.session->local_ranks()));
    Output out(job.comm, out_, attributions_format);
    const DescribedGraph graph = regroup(out, model, graph_name(job), edit_, settings);
    Result result{.json = {{"graph", graph}}, .document = graph_document(graph)};
    job.comm.on_root([&] { result.add_report(write_graphs_report({out_.folder}, out.files())); });
    return result;
  }

  PlannedJob plan(const Job& job, const Platform& platform, const BatchJob& whole) override {
    const AttributeSettings settings = settings_of(job);
    const Machine machine = platform.for_models.machine(settings.compute);
    TracingModel model(job.comm, settings, machine.device, machine.host);
    const PromptGraphs graphs =
        revisit(job.comm, model, out_.folder, find_graph(out_.folder, graph_name(job)), settings);
    Output preview(job.comm, out_, attributions_format, Locking::none);
    return {{out_, {whole}, graphs.plan().texts}, graphs.cost(preview, machine)};
  }

 private:
  static std::string graph_name(const Job& job) { return job.operands.size() > 1 ? job.operands[1] : ""; }

  AttributeSettings settings_of(const Job& job) {
    edit_.check();
    out_.folder = job.operands[0];
    AttributeSettings settings = AttributeSettings::of_folder(out_.folder);
    given_.compute.precision = settings.compute.precision;
    settings.compute = given_.compute;
    settings.interventions = given_.interventions;
    if (!given_.transcoders.runs.empty()) settings.transcoders.runs = given_.transcoders.runs;
    if (!moved_.dictionary.empty()) settings.transcoders.names = {moved_.dictionary};
    if (!moved_.model.empty()) settings.model = {moved_.model};
    return settings;
  }

  GroupEdit edit_;
  /// Only its interventions, its runs and its machine are read.
  AttributeSettings given_;
  MovedWeights moved_;
  Destination out_;
};

}  // namespace

CommandInfo regroup_info() {
  return {"regroup", "DIR [GRAPH]", "merge, split or name the groups of such a graph",
          R"(mechgraph regroup runs/cold --merge 1,4 --name "opposites")", make_command<RegroupCommand>};
}

}  // namespace mechgraph
