#include "commands/commands.hpp"
#include "features/pipeline/evaluation.hpp"
#include "features/probes/probing.hpp"
#include "features/results/dictionary_documents.hpp"
#include "load/corpus/corpus_files.hpp"
#include "members.hpp"
#include "report/findings/evaluation_report.hpp"

namespace mechgraph {
namespace {

constexpr const char* probes_file = "probes.csv";

class EvaluateCommand : public ModelCommand {
 public:
  Options options() override {
    Option out = path_option("out", out_.folder, "a folder for the whole tables and a report");
    // A run's config serves too, and its folder is the run's.
    out.is_taken_from_configs = false;
    Option force = force_option(out_);
    force.is_taken_from_configs = false;
    return join(
        {{integer_option("evaluate.tokens", tokens_, 1, Index{1} << 28, "the size of the sample of the corpus")},
         probes_.options(),
         replaced(run_options_for(request_, out_,
                                  {"sae.", "model.", "corpus.", "seed", "device", "precision", "threads", "memory"}),
                  {out, force})});
  }

  Result run(const Job& job) override {
    const Device device = job.use_device(request_.common.compute);
    const std::vector<RunMember> members =
        job.comm.root_first([&] { return request_.members(HubSettings::for_rank(job.comm.rank())); });
    std::optional<ProbeJob> probes;
    if (!probes_.paths.empty()) probes.emplace(job.comm, members, names_of(members), probes_);
    Output out(job.comm, out_, evaluation_format);
    Evaluation evaluation{.fingerprint = start(out)};
    for (const std::string& name : names_of(members)) evaluation.members.push_back({name});

    Result result;
    if (reads_a_corpus()) {
      const std::vector<DictionaryEvaluation> scores = evaluate_dictionaries(job.comm, members, tokens_, device);
      for (std::size_t i = 0; i < members.size(); ++i) {
        add_member(result, members[i].name, {.json = scores[i], .document = evaluation_document(scores[i])});
        evaluation.members[i].dictionary = scores[i].dictionary;
        evaluation.members[i].scores = scores[i];
      }
    }
    if (probes) {
      if (reads_a_corpus()) probes->skip_health_checks();
      probes->run(device, evaluation);
      result.json = evaluation;
    }
    if (members.size() > 1) result.document = {};
    if (members.size() > 1 || probes) result.document.append(evaluation_overview(evaluation));
    job.comm.on_root([&] { finish(out, evaluation, result); });
    return result;
  }

  std::vector<UsedModel> models(const HubSettings& hub) override { return request_.models(hub, reads_a_corpus()); }
  PlannedJob plan(const Job& job, const Platform& platform, const BatchJob& whole) override {
    const Machine machine = platform.for_models.machine(request_.common.compute);
    const std::vector<RunMember> members = request_.members(HubSettings::from_environment());
    JobCost cost = reads_a_corpus() ? evaluation_cost(members, tokens_, machine) : JobCost();
    if (!probes_.paths.empty()) ProbeJob(job.comm, members, names_of(members), probes_).add_cost(machine, cost);
    Output preview(job.comm, out_, evaluation_format, Locking::none);
    start(preview);
    return {{out_.folder.empty() ? Destination{"."} : out_, {whole}}, std::move(cost)};
  }

 private:
  bool reads_a_corpus() const {
    return probes_.paths.empty() || request_.common.corpus.is_given() || !request_.common.activations.empty();
  }

  static std::vector<std::string> names_of(const std::vector<RunMember>& members) {
    if (!members.front().name.empty()) return column(members, &RunMember::name);
    const DictionarySettings& only = members.front().settings.dictionary;
    return {(Path(only.name) / only.subfolder / "").lexically_normal().parent_path().filename()};
  }

  /// Collective. Returns what tells this evaluation from another.
  std::string start(Output& out) {
    Options inputs = join({request_.options(), probes_.options()});
    std::erase_if(inputs,
                  [](const Option& option) { return option.place == Option::Place::none || option.name == "run"; });
    std::string places;
    for (const Option& option : inputs) {
      for (const std::string& value : option.values())
        places += fmt::format("{}={}\n", option.name, anchored(value, option.place));
    }
    std::string fingerprint = fingerprint_of(places + Json(request_.subfolders).dump(), {});
    if (out.folder().empty()) return fingerprint;
    out.start({.texts = out.comm().agreed([&] { return list_corpus_files(probes_.paths).texts; }),
               .costly = {{ResultFolder::summary_file, fingerprint, "the evaluation of other dictionaries or texts"}},
               .late_files = {probes_file, ResultFolder().report_page()}});
    return fingerprint;
  }

  static void finish(Output& out, const Evaluation& evaluation, Result& result) {
    if (out.folder().empty()) {
      if (!evaluation.tasks.empty())
        result.document.text("--out FOLDER keeps each task's scores, and draws the plot against L0.");
      return;
    }
    out.finish(evaluation, {{probes_file, probe_table(evaluation)}});
    result.add_report(write_evaluation_report({out.folder()}, out.files(), ResultFolder::report_folder));
  }

  RunRequest request_;
  ProbeSettings probes_;
  Destination out_;
  Index tokens_ = 20'000;
};

}  // namespace

CommandInfo evaluate_info() {
  return {"evaluate", "", "score dictionaries by the model's loss, and by probes",
          "mechgraph evaluate --sae.name dictionaries --corpus.path texts/ --probes tasks/",
          make_command<EvaluateCommand>};
}

}  // namespace mechgraph
