#include "fuzz/parsers.hpp"

#include <fmt/ranges.h>

#include "attribute/pipeline/intervention_list.hpp"
#include "base/progress.hpp"
#include "base/strings.hpp"
#include "circuits/results/circuit_file.hpp"
#include "circuits/tasks/task_file.hpp"
#include "features/activations/manifest.hpp"
#include "features/descriptions/prompts.hpp"
#include "features/results/explanations.hpp"
#include "features/results/given_names.hpp"
#include "features/results/settings.hpp"
#include "io/csv.hpp"
#include "io/json_parser.hpp"
#include "io/npz.hpp"
#include "io/safetensors.hpp"
#include "io/set_file.hpp"
#include "io/utf8.hpp"
#include "job/storage/ledger.hpp"
#include "load/corpus/data_set_card.hpp"
#include "load/dictionaries/locate.hpp"
#include "load/documents/document_file.hpp"
#include "load/hub/chat_client.hpp"
#include "load/models/lora_adapter.hpp"
#include "load/text/grammar.hpp"
#include "load/text/span_finder.hpp"
#include "load/text/tokenizer.hpp"
#include "slurm/site.hpp"
#include "sweep/grid.hpp"

namespace mechgraph {
namespace {

using namespace std::string_literals;

std::vector<std::string> contents(std::initializer_list<const char*> fixtures) {
  std::vector<std::string> all;
  for (const char* name : fixtures) all.push_back(read_file(fixture(name)));
  return all;
}

void read_run_config(const Path& file) {
  RunSettings settings;
  assign(read_config(file).values, settings.options());
  format_ini(settings.options());
}

void read_grid(const Path& file) {
  GraphSettings settings;
  Grid grid;
  assign(read_config(file).values, grid.options(settings.options()));
  grid.points();
}

/// The file's name is that of the field to read.
void read_corpus(const Path& file) {
  static const ChatTemplate chatml(read_file(fixture("chat-templates/chatml-with-reasoning.jinja")), {}, "");
  const DocumentOptions options{
      .text_field = file.stem(),
      .vocabulary = 1000,
      .token_type = file.extension() == ".bin" ? "uint16" : "",
      .chat_template = [](std::string_view /*where*/) -> const ChatTemplate& { return chatml; },
      .label_fields = {"id"}};
  for (const auto corpus = DocumentFile::open(file, options);
       const std::optional<CorpusDocument> document = corpus->next(whole_file.end);) {
    if (!is_utf8(document->text)) fail("a document is not UTF-8");
  }
}

void read_adapter(const Path& config) {
  Repository folder(config.parent_path(), "", {});
  const LoraAdapter adapter(folder, read_architecture(fixture("tiny-llama/config.json")));
}

void read_tensors(const Path& path) {
  const SafetensorsFile file(path);
  for (const auto& [name, tensor] : file.tensors()) {
    std::vector<std::byte> bytes(tensor.bytes.size());
    file.read(name, bytes);
  }
}

void read_tokenizer(const Path& file) {
  const Tokenizer tokenizer(file, 1000);
  tokenizer.decode(tokenizer.encode("It's  2 o'clock,\n日本 🙂<|endoftext|>"));
  tokenizer.vocabulary();
}

void read_text(const Path& file) {
  static const std::array tokenizers{Tokenizer(fixture("tiny-llama/tokenizer.json")),
                                     Tokenizer(fixture("tiny-gemma2/tokenizer.json")),
                                     Tokenizer(fixture("tiny-qwen3/tokenizer.json"))};
  printable(read_file(file));
  for (const Tokenizer& tokenizer : tokenizers) tokenizer.decode(tokenizer.encode(read_text_file(file)));
}

void read_templates(const Path& file) try {
  const Grammar grammar(read_file(file));
} catch (const std::runtime_error& error) {
  bad_input("{}", error.what());  // they are built in, so it does not blame the user
}

void read_circuit(const Path& path) {
  static const EdgeGraph graph({.layers = 2, .heads = 2, .d_model = 8});
  const CircuitFile file(path);
  file.circuit(graph);
  if (file.shape()) file.scores(graph);
}

void fit_dictionary(const Path& place) {
  locate_dictionary_files({.name = place, .input = {.context_size = 16}}, {.offline = true})
      .fit_to({fixture("tiny-gpt2")}, {});
}

void read_dictionary(const Path& file) {
  fit_dictionary(file.parent_path());
}

void read_hook(const Path& file) {
  static const Architecture architecture = read_architecture(fixture("tiny-gemma2/config.json"));
  Hook::parse(read_file(file), architecture).name();
}

void read_explanations(const Path& file) {
  const RunSummary summary{{.d_sae = 100}};
  std::filesystem::remove(RunFolder{file.parent_path()}.explanations());
  find_explanations({file.parent_path()}, summary, {.paths = {file}});
}

void read_descriptions(const Path& file) {
  static const std::string dictionary = read_json(fixture("version-2-descriptions/descriptions.json"))["dictionary"];
  const Descriptions descriptions({file.parent_path()}, dictionary);
  for (const Description& description : descriptions.all()) description.score_lines();
}

void read_chat_answer(const Path& file) {
  const ChatAnswer answer = ChatAnswer::parse(read_file(file));
  description_in(answer.text);
  verdicts_in(answer.text, 3);
}

void read_manifest_file(const Path& file) {
  Manifest::from_json({read_json(file), file.string()}).total();
}

std::string tensors_sample() {
  const std::string header = R"({"a": {"dtype": "F32", "shape": [1, 2], "data_offsets": [0, 8]}, "__metadata__": {}})";
  return static_cast<char>(header.size()) + std::string(7, '\0') + header + std::string(8, '\1');
}

}  // namespace

const std::vector<Parser>& parsers() {
  const auto read_task = [](const Path& file) { read_task_file(file); };
  const std::string item = R"({"prompt": "A b", "good": " c", "bad": [" d", " e"], "corrupt": "F g"})";
  static const std::vector<Parser> all{
      {"config",
       "a.ini",
       read_run_config,
       {"seed: 2e3\n[Graph]\nwindow = 5 # why\n[kernel]\ntype = \"role, jaccard\"\n"}},
      {"grid",
       "a.ini",
       read_grid,
       {"together = graph.window, graph.top-tokens\n[vary]\ngraph.window = 1..3\ngraph.top-tokens = 5, 6, 7\n"}},
      {"ranges", "a", [](const Path& file) { parse_ranges(read_file(file), 100); }, {"0-3, 7"}},
      {"intervention",
       "a",
       [](const Path& file) { InterventionList(read_file(file), {9, 9}, 4); },
       {"1:2@-1, 0:3,group:2 x1.5"}},
      {"site", "a.ini", [](const Path& file) { Site::read(file); }, contents({"../../slurm/site.ini"})},
      {"table", "a.csv", [](const Path& file) { read_csv_table(file, "b"); }, {"Title\r\na;b\r\n1;\"x\"\"\n\"\r\n"}},
      {"corpus-text", "auto.txt", read_corpus, {"\xEF\xBB\xBFOne é\r\n\r\nTwo\n"}},
      {"corpus-json",
       "auto.json",
       read_corpus,
       {"{\"text\": \"a\\u00e9\"}\n{\"text\": null}\n", R"([{"text": "a]"}, "b", {"input_ids": [1, 2]}])"}},
      {"corpus-table", "auto.csv", read_corpus, {"id,text\n1,\"a,\"\"b\"\"\nc\"\n\n2,d\n"}},
      {"corpus-treebank",
       "auto.conllu",
       read_corpus,
       {"# "
        "newdoc\n1-2\tdu\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No\n1\tde\t_\tADP\t_\t_\t0\t_\t_\t_\n2\tle\t_\tDET\t_\tA="
        "b\t1\t_\t_\t_\n2.1\tx\t_\t_\t_\t_\t_\t_\t_\t_\n\n# newpar\n1 a _ X _ _ 0 _ _ _\n"}},
      {"corpus-npy", "auto.npy", read_corpus, {npy_array("<u2", "(2, 2)", "\1\0\2\0\3\0\4\0"s)}},
      {"corpus-ids", "auto.bin", read_corpus, {"\1\0\2\0\3\1"s}},
      {"corpus-chats",
       "auto.jsonl",
       read_corpus,
       {R"({"messages": [{"role": "user", "content": "a"}, {"from": "gpt", "value": "<think>b</think>c"}]})",
        R"({"input_ids": [1, 2], "attention_mask": [0, 1]})",
        R"({"system": "s", "history": [["a", "b"]], "instruction": "c", "input": "d", "output": "e"})",
        R"({"conversations": {"from": ["human"], "value": ["a"]}, "chosen": {"from": "gpt", "value": "b"}})"}},
      {"corpus-parquet", "page.body.parquet", read_corpus, contents({"data-sets/rows.parquet"})},
      {"corpus-arrow", "messages.arrow", read_corpus,
       contents({"data-sets/saved/data-00000-of-00001.arrow", "data-sets/rows.feather"})},
      {"chat-template", "a",
       [](const Path& file) { ChatTemplate(read_text_file(file), {}, "").render({{"user", "a"}}, ""); },
       contents({"chat-templates/gemma-with-system.jinja", "chat-templates/llama3-with-dates.jinja",
                 "chat-templates/chatml-with-system.jinja", "chat-templates/gemma4.jinja",
                 "chat-templates/harmony.jinja", "chat-templates/olmo3.jinja", "chat-templates/qwen3.5.jinja"})},
      {"data-set-card",
       "a",
       [](const Path& file) { read_subsets(file); },
       {"---\nconfigs:\n- config_name: a\n  data_files:\n  - split: train\n    path: [b/*]\n---\n"}},
      {"safetensors", "a", read_tensors, {tensors_sample()}},
      {"tokenizer", "a.json", read_tokenizer,
       contents({"tiny-llama/tokenizer.json", "tiny-gemma2/tokenizer.json", "tiny-neox/tokenizer.json",
                 "tiny-tokenizers/llama2.json", "tiny-tokenizers/unknown.json"})},
      {"text", "a", read_text, {"It's  12345 é\u0301\n\n日本 🙂"}},
      {"templates", "a", read_templates, {"@rule a\nx «^b:1» «1-9»\\n\n@words b\nc d\n"}},
      {"circuit",
       "a",
       read_circuit,
       {"input->m0 # why\nM0 -> a1.h1<v>\n",
        "# mechgraph.search: \"./a\"\n# mechgraph.options: {\"task\": \"./t.csv\", \"avoid\": [\"./b\"]}\ninput->m0\n",
        R"({"cfg": {"n_layers": 2, "n_heads": 2, "parallel_attn_mlp": false, "d_model": 8}, "nodes": {"m0": )"
        R"({"in_graph": true}}, "edges": {"input->m0": {"score": 1, "in_graph": true}}, "mechgraph": {"version": 1}})"}},
      {"task-json",
       "a.json",
       read_task,
       {item + "\n" + item, "[" + item + "]", R"({"sentence_good": "A b c.", "sentence_bad": "A b d."})",
        R"({"prompts": [{"clean": "a", "corrupt": "b", "answers": [" c"], "wrong_answers": [" d"]}]})"}},
      {"task-table",
       "a.csv",
       read_task,
       {"prompt;good;bad\nA; b; c\n", "clean,corrupted,correct_idx,incorrect_idx\na,b,1,2\n"}},
      {"model", "a.json", [](const Path& file) { read_architecture(file); },
       contents({"tiny-gpt2/config.json", "tiny-neox/config.json", "tiny-llama/config.json", "tiny-qwen3/config.json",
                 "tiny-gemma2/config.json", "tiny-mistral/config.json"})},
      {"adapter", "patterns/adapter_config.json", read_adapter, contents({"adapters/patterns/adapter_config.json"}),
       "adapters/patterns"},
      {"hook", "a", read_hook, {"blocks.1.hook_resid_pre", "model.layers.0.mlp"}},
      {"saelens", "tiny-sae/cfg.json", read_dictionary,
       contents({"tiny-sae/topk.json", "tiny-sae/old-topk.json", "tiny-sae/constant-norm.json"}), "tiny-sae"},
      {"sparsify", "sparsify/layers.1/cfg.json", read_dictionary, contents({"published/sparsify/layers.1/cfg.json"}),
       "published/sparsify"},
      {"dictionary-learning", "AutoEncoderTopK/config.json", read_dictionary,
       contents({"published/dictionary-learning/AutoEncoderTopK/config.json"}),
       "published/dictionary-learning/AutoEncoderTopK"},
      {"llama-scope", "Llama3_1-8B-Base-L1M-8x/hyperparams.json", read_dictionary,
       contents({"current/fnlp/Llama3_1-8B-Base-LXM-8x/Llama3_1-8B-Base-L1M-8x/hyperparams.json"}),
       "current/fnlp/Llama3_1-8B-Base-LXM-8x/Llama3_1-8B-Base-L1M-8x"},
      {"circuit-tracer",
       "tracer/config.yaml",
       [](const Path& file) { fit_dictionary(file.parent_path() / "layer_1.safetensors"); },
       {"model_name: a\nmodel_kind: transcoder_set\nfeature_input_hook: mlp.hook_in\nfeature_output_hook: "
        "hook_mlp_out\n"},
       "current/tracer"},
      {"explanations",
       "a.jsonl",
       read_explanations,
       {R"({"index": "7", "description": "a", "modelId": "m", "layer": "l"})",
        R"({"feature": 7, "dictionary": "", "descriptions": [{"text": "a", "llm": "m", "may_name": true}]})"}},
      {"delphi-explanation", "layers.5_latent7.txt", read_explanations, {R"("Words of the sea.")"}},
      {"descriptions", "descriptions.json", read_descriptions, contents({"version-2-descriptions/descriptions.json"})},
      {"stored-explanations", "explanations.json", read_descriptions,
       contents({"version-2-descriptions/explanations.json"})},
      {"chat-answer",
       "a.json",
       read_chat_answer,
       {R"({"choices": [{"message": {"content": "<think>a</think>1: yes\nDescription: `b`"}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 1}})"}},
      {"names",
       "names.csv",
       [](const Path& file) { read_name_rows(file); },
       {"Title\nfamily;feature;name\n3;;a\n;7.0;'=b\n"}},
      {"pattern",
       "a",
       [](const Path& file) { SpanFinder::of_pattern(read_file(file)).find("x = \"für\" \xE6 12"); },
       {R"re("(?<span>[^"]*)"|\d{1,3})re"}},
      {"ledger",
       "a",
       [](const Path& file) { const Ledger ledger(file); },
       {R"({"format": "f", "version": 1})"
        "\n"
        R"({"file": "a/b", "marks": ["1-2"], "fingerprint": ""})"}},
      {"set",
       "set.json",
       [](const Path& file) { read_set(file.parent_path(), run_set_format); },
       {describe_set(run_set_format, {{"a", "blocks.0.hook_mlp_out"}, {"b/c", ""}}).dump()}},
      {"manifest",
       "a.json",
       read_manifest_file,
       {format_json(Manifest{"f", 4, {{"a.h5", 0, 1, 1, 1, 9}, {"b.h5", 1, 2, 1, 1, 9}}, {1, 2}, 0.5}.to_json())}},
  };
  return all;
}

const Parser& find_parser(std::string_view name) {
  return parsers()[find_choice(name, column(parsers(), &Parser::name))];
}

ParserUnderTest::ParserUnderTest(const Parser& parser) : parser_(&parser) {
  set_silent(true);
  if (!parser.beside.empty()) folder_.copy(fixture(parser.beside), Path(parser.beside).filename());
}

void ParserUnderTest::read(std::string_view bytes) const {
  const Path file = folder_ / parser_->file;
  std::filesystem::remove(file);
  std::ofstream(file, std::ios::binary) << bytes;
  parser_->read(file);
}

std::optional<std::string> mutated_json(std::string_view text, Random& random) {
  static const Json odd_values = Json::parse(
      R"([null, true, 0, -1, 1, 3, 0.5, 65536, 16777216, 2147483648, 4611686018427387904, -9223372036854775808,)"
      R"( 18446744073709551615, 1e300, 1e-300, "", " ", "a", "../a", "(", "\u0000", [], [[]], [""], [-1], {}, {"": 0}])");
  std::vector<std::string_view> lines = Json::accept(text) ? std::vector{text} : split(text, '\n');
  std::string_view& line = lines[random.below(std::ssize(lines))];
  Json root = Json::parse(line, nullptr, false);
  if (root.is_discarded()) return std::nullopt;
  Json* parent = &root;
  while (parent->is_structured() && !parent->empty()) {
    const auto child = std::next(parent->begin(), random.below(std::ssize(*parent)));
    if (child->is_structured() && !child->empty() && random.below(4) > 0) {
      parent = &*child;
      continue;
    }
    if (random.below(8) == 0) {
      parent->erase(child);
    } else {
      *child = odd_values[random.below(std::ssize(odd_values))];
    }
    break;
  }
  const std::string changed = root.dump();
  line = changed;
  return fmt::to_string(fmt::join(lines, "\n"));
}

}  // namespace mechgraph
