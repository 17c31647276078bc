#include "base/strings.hpp"
#include "commands/commands.hpp"
#include "features/results/explanations.hpp"
#include "features/results/feature_choice.hpp"
#include "members.hpp"
#include "report/export/feature_lines.hpp"
#include "report/export/neuronpedia_layout.hpp"

namespace mechgraph {
namespace {

struct ExportedFeatures {
  Index features;
  std::string out;
};
MECHGRAPH_JSON(ExportedFeatures, features, out)

class ExportFeaturesCommand : public Command {
 public:
  Options options() override {
    return join({destination_options(out_, "the .jsonl or .jsonl.gz file to write; for a set or Neuronpedia, a folder"),
                 {choice_option("layout", layout_, {"lines", "neuronpedia"},
                                "lines, with one of JSON for each feature; or neuronpedia, as in its exports"),
                  neuronpedia_option(neuronpedia_)},
                 choice_.options(),
                 {report_text_option(has_text_)}});
  }

  Result run(const Job& job) override {
    const Path folder = job.operands[0];
    Result result;
    for (const std::string& name : job.comm.agreed([&] { return checked_names(folder); })) {
      RunReader run = job.comm.agreed([&] { return RunReader(member_folder(folder, name)); });
      if (!has_text_.value_or(run.settings.report_text.value_or(true))) run.hide_text();
      const std::vector<Index> rows = job.comm.agreed([&] { return choice_.rows(run, !name.empty()); });
      if (rows.empty()) continue;
      const Path place =
          is_for_neuronpedia() ? write_folder(job.comm, run, rows, name) : write_lines(job.comm, run, rows, name);
      const std::string text = fmt::format("wrote {} features to {}", with_commas(std::ssize(rows)), place.string());
      add_member(result, name, {.json = ExportedFeatures{std::ssize(rows), place}, .document = Document().text(text)});
    }
    if (result.json.is_null())
      throw AgreedError(fmt::format("no run of the set {} has such a feature", folder.string()));
    return result;
  }

 private:
  bool is_for_neuronpedia() const { return layout_ == "neuronpedia"; }

  std::vector<std::string> checked_names(const Path& folder) const {
    if (!neuronpedia_.empty() && !is_for_neuronpedia()) bad_input("--neuronpedia is only for --layout neuronpedia");
    const std::vector<std::string> names = run_names(folder);
    if (!is_for_neuronpedia()) return names;
    std::set<std::string> ids;
    for (const std::string& name : names) {
      const auto [model, source] = NeuronpediaId::of(RunReader(member_folder(folder, name)), neuronpedia_);
      if (ids.insert(fmt::format("{}/{}", model, source)).second) continue;
      bad_input(
          "two runs of the set would be {}/{}. A * stands for the layer, as in --neuronpedia '{}/*-res-mine'. Or "
          "export each run alone",
          model, source, model);
    }
    return names;
  }

  Path write_lines(const Communicator& comm, const RunReader& run, const std::vector<Index>& rows,
                   const std::string& name) const {
    const Destination out = out_.at(name.empty() ? out_.folder : out_.folder / (name + ".jsonl"));
    std::optional<OwnFile> file;
    comm.on_root([&] { file.emplace(out, "mechgraph.features", std::vector{run.folder.graphs()}); });
    write_feature_lines(comm, RunExport(comm, run, rows), file ? file->target() : Target(out.folder));
    return out.folder;
  }

  Path write_folder(const Communicator& comm, const RunReader& run, const std::vector<Index>& rows,
                    const std::string& name) const {
    const NeuronpediaId id = comm.agreed([&] { return NeuronpediaId::of(run, neuronpedia_); });
    Output out(comm, out_.at(member_folder(out_.folder, name)), "mechgraph.neuronpedia-export");
    out.open({run.folder.graphs()});
    write_neuronpedia_layout(out, RunExport(comm, run, rows), id);
    return out.folder();
  }

  Destination out_;
  std::string layout_ = "lines";
  std::string neuronpedia_;
  FeatureChoice choice_;
  std::optional<bool> has_text_;
};

}  // namespace

CommandInfo export_features_info() {
  return {"export features", "RUN", "write what is known of each feature as JSON Lines",
          "mechgraph export features runs/first --out features.jsonl", make_command<ExportFeaturesCommand>};
}

}  // namespace mechgraph
