#include "features/inputs/prompt_file.hpp"

#include "base/strings.hpp"
#include "io/utf8.hpp"
#include "load/documents/chat.hpp"
#include "load/documents/document_file.hpp"

namespace mechgraph {
namespace {

/// Chats then end where the assistant speaks next.
DocumentOptions for_prompts(DocumentOptions options) {
  options.chat_template = [of_corpus = options.chat_template, made = std::make_shared<std::optional<ChatTemplate>>()](
                              std::string_view where) -> const ChatTemplate& {
    return *made ? made->value() : made->emplace(of_corpus(where).for_prompts());
  };
  options.preferred_field = "prompt";
  return options;
}

}  // namespace

Option PromptFile::text_field_option() {
  return text_option("corpus.text-field", text_field, "that file's field or column; auto is prompt, or as in a corpus");
}

Index PromptFile::read(DocumentOptions options, Text text, const std::function<void(const PromptRow&)>& visit) const {
  Index rows = 0;
  Index empty = 0;
  const auto add = [&](CorpusDocument document) {
    const Index number = rows++;
    if (std::ssize(document.text) > max_prompt_bytes) bad_input("{} has a text of more than 1 MB", path.string());
    if (document.is_empty()) {
      ++empty;
      return;
    }
    std::erase(document.labels, "");
    std::string target = document.labels.empty() ? "" : document.labels.front();
    visit({number, std::move(document), std::move(target)});
  };

  if (is_data_file(path)) {
    options = for_prompts(std::move(options));
    options.text_field = text_field;
    options.label_fields.assign(target_field == "none" ? 0 : 1, target_field);
    if (!other_target_field.empty()) options.label_fields.push_back(other_target_field);
    const std::unique_ptr<DocumentFile> file = DocumentFile::open(path, options);
    while (std::optional<CorpusDocument> document = file->next(whole_file.end)) add(std::move(*document));
  } else {
    // As in a corpus, all line ends are \n.
    const std::string whole = replace_all(replace_all(read_text_file(path), "\r\n", "\n"), "\r", "\n");
    for (const std::string_view part :
         text == Text::one_prompt ? std::vector{std::string_view(whole)} : split(whole, '\n')) {
      // Files that were joined with cat have a byte order mark at each seam.
      if (!part.empty()) add({std::string(without_byte_order_mark(part))});
    }
  }
  if (rows == empty) bad_input("{} has no prompts", path.string());
  return empty;
}

bool PromptSource::has_rows() const {
  return typed.empty() ? is_data_file(file.path) : is_list;
}

Index PromptSource::read(const DocumentOptions& options, PromptFile::Text text,
                         const std::function<void(const PromptRow&)>& visit) const {
  const DocumentOptions of_prompts = for_prompts(options);
  // A text is the user's turn.
  const auto chat = [&](const Json& turns, Index number) {
    return chat_in(turns, {.parts = std::vector<FieldPath>(1)}, of_prompts, fmt::format("prompt {}", number));
  };
  const auto visit_as_asked = [&](PromptRow row) {
    if (as_chat && row.document.kind == CorpusDocument::Kind::text) row.document = chat(row.document.text, row.number);
    visit(row);
  };
  if (typed.empty()) return file.read(options, text, visit_as_asked);
  Index empty = 0;
  for (Index number = 0; number < std::ssize(typed); ++number) {
    const Json& prompt = typed[number];
    if (!prompt.is_string() && !prompt.is_null() && !(prompt.is_array() && holds_messages(prompt)))
      bad_input("prompt {} is neither a text nor a list of messages", number);
    CorpusDocument document;
    if (prompt.is_string()) document.text = prompt.get<std::string>();
    if (prompt.is_array() && !prompt.empty()) document = chat(prompt, number);
    if (std::ssize(document.text) > max_prompt_bytes) bad_input("prompt {} has more than 1 MB", number);
    if (is_list && document.is_empty()) {
      ++empty;
    } else {
      visit_as_asked({number, std::move(document)});
    }
  }
  if (empty == std::ssize(typed)) bad_input("all prompts are empty");
  return empty;
}

std::string describe_empty_rows(Index count) {
  if (count == 0) return "";
  return fmt::format("{} of the file's rows {} null or empty, and left out.", with_commas(count),
                     count == 1 ? "is" : "are");
}

}  // namespace mechgraph
