#include "attribution/tracing/attribute.hpp"

#include "attribution/results/graph_tables.hpp"
#include "commands/commands.hpp"
#include "io/json_parser.hpp"
#include "report/attribution/attribution_report.hpp"

namespace mechgraph {
namespace {

class AttributeCommand : public Command {
 public:
  Options options() override { return join({destination_options(out_), settings_.options()}); }

  Result run(const Job& job) override {
    const std::optional<std::string> prompt = prompt_of(job);
    Output out(job.comm, out_, attributions_format);
    PromptGraphs graphs(job.comm, job.use_device(settings_.compute), host_budget(job.session->local_ranks()), prompt,
                        settings_);
    Result result{graphs.run(out)};
    job.comm.on_root([&] {
      if (prompt) {
        result.json["graph"] = read_json(out_.folder / GraphFiles{graphs.prompts().front().slug}.groups());
        result.text = tables(result.json["graph"]);
      } else {
        result.text = format_table(graphs_table(result.json["graphs"])) + line(describe_check(result.json["check"]));
      }
      const Path report = write_graphs_report({out_.folder}, out.files());
      result.text += fmt::format("report: {}\n", report.string());
      result.json["report"] = report;
    });
    return result;
  }

  bool resumes() const override { return true; }
  Submission plan(const Job& job, const Site& /*site*/, const BatchJob& whole) override {
    const PromptGraphs graphs(job.comm, {}, {}, prompt_of(job), settings_);
    Output preview(job.comm, out_, attributions_format, Locking::none);
    graphs.open(preview);
    return {out_, static_cast<double>(graphs.estimated_bytes()), {whole}, graphs.input_files()};
  }

 private:
  std::optional<std::string> prompt_of(const Job& job) const {
    if (job.operands.empty() == settings_.file.empty())
      throw AgreedError("mechgraph attribute needs either a PROMPT or --file");
    return job.operands.empty() ? std::nullopt : std::optional(job.operands.front());
  }

  static std::string line(const std::string& text) { return text.empty() ? "" : text + "\n"; }

  static std::string tables(const Json& graph) {
    std::string text = fmt::format("next token: {}\n\n", describe_logit_nodes(graph));
    if (!graph["groups"].empty()) text += format_table(supernode_table(graph)) + "\n";
    if (!graph["interventions"].empty()) text += format_table(intervention_table(graph)) + "\n";
    if (!graph["groups"].empty() || !graph["interventions"].empty())
      text += fmt::format("predicted and true: the change in the logit of {:?}, for a group when it is ablated.\n",
                          graph["logits"][0]["text"].get<std::string>());
    return text + line(describe_graph_size(graph)) + line(describe_check(graph["check"]));
  }

  Destination out_;
  AttributeSettings settings_;
};

}  // namespace

CommandInfo attribute_info() {
  return {"attribute", "[PROMPT]", "explain a prompt's next token by a graph of transcoder features, in named groups",
          R"(mechgraph attribute "The opposite of cold is" --run runs/transcoders --out runs/cold)",
          make_command<AttributeCommand>};
}

}  // namespace mechgraph
