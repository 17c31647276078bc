#include "circuits/pipeline/discover.hpp"
#include "commands/commands.hpp"
#include "features/formats/decoder.hpp"
#include "features/formats/locate.hpp"
#include "features/inputs/model_text.hpp"
#include "features/pipeline/origin.hpp"
#include "features/pipeline/run_request.hpp"
#include "features/training/train.hpp"
#include "members.hpp"

namespace mechgraph {
namespace {

Result fetch_inputs(const RunSettings& run, bool is_whole, const HubSettings& hub) {
  Result result;
  const auto add = [&](const std::string& what, const std::string& name, const std::string& commit,
                       const Path& weights) {
    result.json[what] = {{"name", name}, {"revision", commit}, {"folder", weights.parent_path()}};
    result.text += fmt::format("{:<12}{} is in {}\n", what, name, weights.parent_path().string());
  };
  PretrainedModel model;
  bool prepends_bos = run.dictionary.input.prepend_bos != false;
  if (run.dictionary.name.empty()) {
    model = locate_model(run.model, hub);
  } else {
    const PretrainedDictionary dictionary = locate_dictionary(run.dictionary, run.model, hub);
    add("dictionary", dictionary.resolved.name, dictionary.resolved.revision, dictionary.weights.file);
    if (dictionary.config.is_cross_layer && (is_whole || run.reads_decoder())) read_decoder(dictionary, hub);
    model = is_whole ? locate_model(dictionary.model.resolved, hub) : locate_readout(dictionary, hub);
    prepends_bos = dictionary.recipe.prepend_bos;
  }
  add("model", model.resolved.name, model.resolved.revision, model.weights.front());
  const Tokenizer tokenizer(model.tokenizer, model.architecture.vocabulary);
  CorpusModel reader = corpus_model(model, tokenizer, prepends_bos);
  reader.hub = hub;
  // It has the chat template.
  reader.tokenizer_config();
  if (!run.corpus.is_on_hub()) return result;
  const Corpus corpus(Communicator::self(), run.corpus, reader);
  result.json["corpus"] = {{"paths", corpus.pinned_paths()}, {"files", corpus.files()}};
  result.text += fmt::format("{:<12}{} is in {} (files: {})\n", "corpus", run.corpus.description(),
                             corpus.files().back().parent_path().string(), corpus.files().size());
  return result;
}

class FetchCommand : public Command {
 public:
  /// It takes the config of any command. Where two have an option of one name, the first gets the value.
  Options options() override {
    // That of `train` takes several hooks.
    Options all = without(request_.options(), {"sae.hook"});
    for (Option& option : join({train_.options(), discover_.options(), destination_options(unused_)})) {
      option.is_required = false;
      if (std::ranges::count(all, option.name, &Option::name) == 0) all.push_back(option);
    }
    all.push_back(flag_option(
        "whole-model", is_whole_,
        "the blocks after the dictionary's hook too, which evaluate needs, and a cross-layer transcoder's decoder"));
    return all;
  }

  Result run(const Job& job) override {
    Result result;
    job.comm.on_root([&] {
      HubSettings hub = HubSettings::from_environment();
      hub.refresh = true;
      if (train_.hooks.size() == 1) request_.common.dictionary.input.hook = train_.hooks.front();
      for (const RunMember& member : request_.members(hub))
        add_member(result, member.name, fetch_inputs(member.settings, is_whole_, hub));
    });
    return result;
  }

 private:
  RunRequest request_;
  TrainSettings train_;
  DiscoverSettings discover_;
  Destination unused_;
  bool is_whole_ = false;
};

}  // namespace

CommandInfo fetch_info() {
  return {"fetch", "", "download the model, dictionary and data set that a config needs, for offline compute nodes",
          "mechgraph fetch --config configs/paper.ini", make_command<FetchCommand>};
}

}  // namespace mechgraph
