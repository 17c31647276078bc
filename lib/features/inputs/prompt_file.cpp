#include "features/inputs/prompt_file.hpp"

#include "base/strings.hpp"
#include "io/utf8.hpp"
#include "load/documents/document_file.hpp"

namespace mechgraph {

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
    std::string target = document.labels.empty() ? "" : document.labels.front();
    visit({number, std::move(document), std::move(target)});
  };

  if (is_data_file(path)) {
    std::optional<ChatTemplate> for_prompts;
    options.chat_template = [&, of_corpus = options.chat_template](std::string_view where) -> const ChatTemplate& {
      return for_prompts ? *for_prompts : for_prompts.emplace(of_corpus(where).for_prompts());
    };
    options.text_field = text_field;
    options.preferred_field = "prompt";
    options.label_fields.assign(target_field == "none" ? 0 : 1, target_field);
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

std::string describe_empty_rows(Index count) {
  if (count == 0) return "";
  return fmt::format("{} of the file's rows {} null or empty, and left out.", with_commas(count),
                     count == 1 ? "is" : "are");
}

}  // namespace mechgraph
