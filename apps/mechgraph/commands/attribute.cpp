#include "attribute/pipeline/attribute.hpp"

#include "attribute/results/graph_documents.hpp"
#include "base/shown_path.hpp"
#include "base/strings.hpp"
#include "commands/commands.hpp"
#include "report/attribution/attribution_report.hpp"

namespace mechgraph {
namespace {

struct AttributeResult : GraphsSummary {
  /// Set when the command line gives a PROMPT.
  std::optional<DescribedGraph> graph;
  /// The rows of --file that were skipped.
  Index empty_rows, repeated_rows;
  std::string report;
};
MECHGRAPH_JSON_DERIVED(AttributeResult, GraphsSummary, graph, empty_rows, repeated_rows, report)

Document attribute_document(const AttributeResult& result) {
  Document document = result.graph ? graph_document(*result.graph) : graphs_document(result.graphs);
  document.text(describe_empty_rows(result.empty_rows));
  if (result.repeated_rows > 0)
    document.text(fmt::format("{} of the file's rows only repeat{} an earlier one.", with_commas(result.repeated_rows),
                              result.repeated_rows == 1 ? "s" : ""));
  return document.facts({{"report", shown_path(result.report)}});
}

class AttributeCommand : public ModelCommand {
 public:
  Options options() override { return join({destination_options(out_), settings_.options()}); }

  Result run(const Job& job) override {
    const std::optional<std::string> prompt = prompt_of(job);
    Output out(job.comm, out_, attributions_format);
    TracingModel model(job.comm, settings_, job.use_device(settings_.compute), host_budget(job.session->local_ranks()));
    PromptGraphs graphs(job.comm, model, {out_.folder, prompt}, settings_);
    const GraphPrompts& prompts = graphs.prompts();
    AttributeResult result{graphs.run(out), std::nullopt, prompts.empty_rows, prompts.repeated_rows};
    job.comm.on_root([&] {
      if (prompt) result.graph = read_graph(out_.folder, prompts.all.front().slug);
      result.report = write_graphs_report({out_.folder}, out.files());
    });
    return {.json = result, .document = attribute_document(result)};
  }

  bool resumes() const override { return true; }
  std::vector<UsedModel> models(const HubSettings& hub) override {
    return {UsedModel::whole(model_of_choice(settings_.transcoders, settings_.model, hub))};
  }
  PlannedJob plan(const Job& job, const Platform& platform, const BatchJob& whole) override {
    const std::optional<std::string> prompt = prompt_of(job);
    const Machine machine = platform.for_models.machine(settings_.compute);
    TracingModel model(job.comm, settings_, machine.device, machine.host);
    const PromptGraphs graphs(job.comm, model, {out_.folder, prompt}, settings_);
    Output preview(job.comm, out_, attributions_format, Locking::none);
    return {{out_, {whole}, graphs.plan().texts}, graphs.cost(preview, machine)};
  }

 private:
  std::optional<std::string> prompt_of(const Job& job) const {
    if (job.operands.empty() == settings_.file.path.empty())
      throw AgreedError("mechgraph attribute needs either a PROMPT or --file");
    return job.operands.empty() ? std::nullopt : std::optional(job.operands.front());
  }

  Destination out_;
  AttributeSettings settings_;
};

}  // namespace

CommandInfo attribute_info() {
  return {"attribute", "[PROMPT]", "trace a prompt's next token back through features",
          R"(mechgraph attribute "The opposite of cold is" --run runs/transcoders --out runs/cold)",
          make_command<AttributeCommand>};
}

}  // namespace mechgraph
