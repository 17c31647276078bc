#include "commands/commands.hpp"
#include "features/pipeline/evaluation.hpp"
#include "features/results/dictionary_documents.hpp"
#include "members.hpp"

namespace mechgraph {
namespace {

class EvaluateCommand : public ModelCommand {
 public:
  Options options() override {
    return join(
        {{integer_option("evaluate.tokens", tokens_, 1, Index{1} << 28, "the size of the sample of the corpus")},
         run_options_for(request_, unused_,
                         {"sae.", "model.", "corpus.", "device", "precision", "threads", "memory"})});
  }

  Result run(const Job& job) override {
    const Device device = job.use_device(request_.common.compute);
    const std::vector<RunMember> members =
        job.comm.root_first([&] { return request_.members(HubSettings::for_rank(job.comm.rank())); });
    const std::vector<DictionaryEvaluation> results = evaluate_dictionaries(job.comm, members, tokens_, device);
    Result all;
    for (std::size_t i = 0; i < members.size(); ++i)
      add_member(all, members[i].name, {.json = results[i], .document = evaluation_document(results[i])});
    return all;
  }

  std::vector<UsedModel> models(const HubSettings& hub) override { return request_.models(hub); }
  PlannedJob plan(const Job& /*job*/, const Platform& platform, const BatchJob& whole) override {
    const Machine machine = platform.for_models.machine(request_.common.compute);
    return {{{"."}, {whole}}, evaluation_cost(request_.members(HubSettings::from_environment()), tokens_, machine)};
  }

 private:
  RunRequest request_;
  Destination unused_;
  Index tokens_ = 20'000;
};

}  // namespace

CommandInfo evaluate_info() {
  return {"evaluate", "", "the model's loss with a dictionary spliced in: loss recovered and KL",
          "mechgraph evaluate --sae.name my-dictionary --corpus.path texts/", make_command<EvaluateCommand>};
}

}  // namespace mechgraph
