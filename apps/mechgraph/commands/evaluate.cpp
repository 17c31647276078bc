#include "base/strings.hpp"
#include "commands/commands.hpp"
#include "features/pipeline/evaluation.hpp"
#include "members.hpp"

namespace mechgraph {
namespace {

std::string describe_evaluation(const Json& result) {
  return fmt::format("{:<12}{}\n{:<12}{}, with L0 {}, explained variance {} and {} latents that never fired\n{}",
                     "dictionary", result["dictionary"].get<std::string>(), "tokens", with_commas(result["tokens"]),
                     figure(result["l0"], 1), figure(result["explained_variance"], 3),
                     with_commas(result["dead_latents"]), describe_spliced(result["spliced"]));
}

class EvaluateCommand : public Command {
 public:
  EvaluateCommand() { request_.common.corpus.max_tokens = 20'000; }

  Options options() override {
    return run_options_for(request_, unused_,
                           {"sae.", "model.", "corpus.", "device", "precision", "threads", "memory"});
  }

  Result run(const Job& job) override {
    const Device device = job.use_device(request_.common.compute);
    const std::vector<RunMember> members =
        job.comm.root_first([&] { return request_.members(HubSettings::for_rank(job.comm.rank())); });
    const std::vector<Json> results = evaluate_dictionaries(job.comm, members, device);
    Result all;
    for (std::size_t i = 0; i < members.size(); ++i)
      add_member(all, members[i].name, {results[i], describe_evaluation(results[i])});
    return all;
  }

  Submission plan(const Job& /*job*/, const Site& /*site*/, const BatchJob& whole) override {
    return {{"."}, 0, {whole}};
  }

 private:
  RunRequest request_;
  Destination unused_;
};

}  // namespace

std::string describe_spliced(const Json& spliced) {
  return fmt::format(
      "{:<12}{} recovered: {} as it is, {} with the dictionary spliced in, {} with zeros\n"
      "{:<12}{} with the dictionary, {} with zeros, on {} tokens\n",
      "loss", percentage(spliced["loss_recovered"]), figure(spliced["clean_loss"]), figure(spliced["spliced_loss"]),
      figure(spliced["ablated_loss"]), "KL", figure(spliced["spliced_kl"]), figure(spliced["ablated_kl"]),
      with_commas(spliced["tokens"]));
}

CommandInfo evaluate_info() {
  return {"evaluate", "", "the model's loss with a dictionary spliced in: loss recovered and KL",
          "mechgraph evaluate --sae.name my-dictionary --corpus.path texts/", make_command<EvaluateCommand>};
}

}  // namespace mechgraph
