#include "base/strings.hpp"
#include "circuits/tasks/task.hpp"
#include "commands/commands.hpp"
#include "load/models/pretrained.hpp"

namespace mechgraph {
namespace {

class TaskCorpusCommand : public Command {
 public:
  Options options() override {
    return join({destination_options(out_, "the file to write"),
                 without(task_.options(), {"task.prepend-bos", "task.swap-answers", "task.check"}), model_.options()});
  }

  Result run(const Job& job) override {
    Index documents = 0;
    job.comm.on_root([&] { documents = write(); });
    return {.json = {{"documents", documents}, {"file", out_.folder}},
            .document =
                Document().text(fmt::format("wrote {} documents to {}", with_commas(documents), out_.folder.string()))};
  }

 private:
  Index write() const {
    const HubSettings hub = HubSettings::from_environment();
    const Architecture model = locate_architecture(model_, hub);
    const Tokenizer tokenizer(locate_tokenizer(model_, hub), model.vocabulary);
    const Task task(task_, tokenizer, model.bos, model.max_positions);
    OwnFile file(out_, corpus_format, task.is_file() ? std::vector<Path>{task_.name} : std::vector<Path>());
    const Examiner keeps_all = [](Prompts prompts) { return std::vector<bool>(prompts.size(), true); };
    const std::string source = Path(task_.name).stem();
    // A dictionary's own recipe says whether its rows start with BOS.
    const std::size_t first = task.settings().prepend_bos == true ? 1 : 0;
    std::string lines;
    Index documents = 0;
    const auto add = [&](std::span<const TokenId> tokens) {
      lines += format_json_line({{"source", source}, {"text", tokenizer.decode(tokens.subspan(first))}}) + "\n";
      ++documents;
    };
    for (const Prompt& prompt : task.prompts(Split::train, keeps_all)) {
      add(prompt.tokens);
      if (!prompt.corrupt.empty()) add(prompt.corrupt);
    }
    write_file(file.target(), lines);
    return documents;
  }

  Destination out_;
  TaskSettings task_;
  ModelSettings model_;
};

}  // namespace

CommandInfo circuit_corpus_info() {
  return {"circuit corpus", "", "write a task's prompts as text to train on",
          "mechgraph circuit corpus --task ioi --task.train-size 1000 --out texts/ioi.jsonl",
          make_command<TaskCorpusCommand>};
}

}  // namespace mechgraph
