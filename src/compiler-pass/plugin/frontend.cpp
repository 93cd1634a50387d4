// The part in clang: turns the pragmas into statements, and checks where those stand.
#include <clang/AST/ASTConsumer.h>
#include <clang/AST/DeclFriend.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <clang/Lex/LiteralSupport.h>
#include <clang/Lex/Preprocessor.h>

#include "compiler-pass/plugin/marker.h"

namespace tierwise::regions {
namespace {

using namespace clang;

void report(DiagnosticsEngine& diagnostics, SourceLocation where, const char* message) {
  diagnostics.Report(diagnostics.getSourceManager().getExpansionLoc(where),
                     diagnostics.getCustomDiagID(DiagnosticsEngine::Error, "%0"))
      << message;
}

// Takes the rest of the line: nothing, a word, or a string.
std::string read_name(Preprocessor& preprocessor) {
  SmallVector<Token> tokens;
  Token token;
  for (preprocessor.LexUnexpandedToken(token); token.isNot(tok::eod);
       preprocessor.LexUnexpandedToken(token)) {
    tokens.push_back(token);
  }
  const auto is_string = [](const Token& part) { return part.is(tok::string_literal); };
  if (!tokens.empty() && llvm::all_of(tokens, is_string)) {
    return StringLiteralParser(tokens, preprocessor).GetString().str();
  }
  std::string name;
  for (const Token& part : tokens) {
    if (!name.empty() && part.hasLeadingSpace()) {
      report(preprocessor.getDiagnostics(), part.getLocation(),
             "a region's name is one word; put a longer one in double quotes");
      break;
    }
    name += preprocessor.getSpelling(part);
  }
  return name;
}

// Makes the parser read `code` in the pragma's place.
void insert(Preprocessor& preprocessor, SourceLocation where, const std::string& code) {
  Lexer lexer(SourceLocation(), preprocessor.getLangOpts(), code.data(), code.data(),
              code.data() + code.size());
  SmallVector<Token> tokens;
  Token token;
  for (lexer.LexFromRawLexer(token); token.isNot(tok::eof); lexer.LexFromRawLexer(token)) {
    const StringRef spelling(lexer.getBufferLocation() - token.getLength(), token.getLength());
    preprocessor.CreateString(spelling, token, where, where);
    if (token.is(tok::raw_identifier)) preprocessor.LookUpIdentifierInfo(token);
    tokens.push_back(token);
  }
  auto stream = std::make_unique<Token[]>(tokens.size());
  llvm::copy(tokens, stream.get());
  preprocessor.EnterTokenStream(std::move(stream), tokens.size(), /*DisableMacroExpansion=*/true,
                                /*IsReinject=*/false);
}

Marker marker_at(Preprocessor& preprocessor, SourceLocation where) {
  const PresumedLoc place = preprocessor.getSourceManager().getPresumedLoc(where);
  return {.line = place.getLine(), .file = place.getFilename(), .name = read_name(preprocessor)};
}

std::string as_statement(const Marker& marker) {
  return "__asm__(\"" + marker.as_comment() + "\");";
}

// Clang makes the two handlers apart, so they share this.
thread_local std::vector<Marker> open_regions;

class BeginPragma : public PragmaHandler {
 public:
  BeginPragma() : PragmaHandler("begin_inst") { open_regions.clear(); }

  void HandlePragma(Preprocessor& preprocessor, PragmaIntroducer introducer,
                    Token& /*first*/) override {
    Marker marker = marker_at(preprocessor, introducer.Loc);
    marker.begins = true;
    marker.pair = ++pairs_;
    if (marker.name.empty()) marker.name = marker.file + ":" + llvm::utostr(marker.line);
    open_regions.push_back(marker);
    insert(preprocessor, introducer.Loc, as_statement(marker));
  }

 private:
  unsigned pairs_ = 0;
};

class EndPragma : public PragmaHandler {
 public:
  EndPragma() : PragmaHandler("end_inst") {}

  void HandlePragma(Preprocessor& preprocessor, PragmaIntroducer introducer,
                    Token& /*first*/) override {
    Marker marker = marker_at(preprocessor, introducer.Loc);
    if (open_regions.empty()) {
      return report(preprocessor.getDiagnostics(), introducer.Loc,
                    "end_inst without a begin_inst; add one before it in the same block");
    }
    if (!marker.name.empty() && marker.name != open_regions.back().name) {
      report(preprocessor.getDiagnostics(), introducer.Loc,
             "end_inst names a region that is not the innermost; end that one first");
    }
    marker.pair = open_regions.back().pair;
    open_regions.pop_back();
    // The label makes clang emit the marker even after a return.
    insert(preprocessor, introducer.Loc,
           "{ tierwise_region_end_" + llvm::utostr(marker.pair) + ": __attribute__((__unused__));" +
               as_statement(marker) + "}");
  }
};

std::optional<Marker> marker_in(const Stmt* statement) {
  const auto* block = dyn_cast<CompoundStmt>(statement);
  const bool is_wrapped = block != nullptr && block->size() == 2 &&
                          isa<LabelStmt>(block->body_front()) &&
                          StringRef(cast<LabelStmt>(block->body_front())->getName())
                              .starts_with("tierwise_region_end_");
  const auto* assembly = dyn_cast<GCCAsmStmt>(is_wrapped ? block->body_back() : statement);
  if (assembly == nullptr) return std::nullopt;
#if LLVM_VERSION_MAJOR >= 21
  return Marker::from_comment(assembly->getAsmString());
#else
  return Marker::from_comment(assembly->getAsmString()->getString());
#endif
}

const Stmt* without_labels(const Stmt* statement) {
  if (const auto* label = dyn_cast<LabelStmt>(statement)) {
    return without_labels(label->getSubStmt());
  }
  const auto* label = dyn_cast<SwitchCase>(statement);
  return label == nullptr ? statement : without_labels(label->getSubStmt());
}

// A marker as the body of an `if` or a loop would push the real body out of it.
class PlacementCheck : public ASTConsumer {
 public:
  explicit PlacementCheck(DiagnosticsEngine& diagnostics) : diagnostics_(diagnostics) {}

  void HandleTranslationUnit(ASTContext& context) override {
    check(context.getTranslationUnitDecl());
  }

 private:
  void check(const Decl* declaration) {
    if (declaration == nullptr) return;
    if (const auto* pattern = dyn_cast<TemplateDecl>(declaration)) {
      return check(pattern->getTemplatedDecl());
    }
    if (const auto* befriended = dyn_cast<FriendDecl>(declaration)) {
      return check(befriended->getFriendDecl());
    }
    if (const auto* assembly = dyn_cast<FileScopeAsmDecl>(declaration)) return check(*assembly);
    if (!declaration->isFromASTFile()) check(declaration->getBody());
    if (const auto* scope = dyn_cast<DeclContext>(declaration)) {
      for (const Decl* member : scope->noload_decls()) check(member);
    }
  }

  void check(const FileScopeAsmDecl& assembly) {
#if LLVM_VERSION_MAJOR >= 21
    const std::string text = assembly.getAsmString();
#else
    const StringRef text = assembly.getAsmString()->getString();
#endif
    if (Marker::from_comment(text)) {
      report(diagnostics_, assembly.getAsmLoc(),
             "a region marker outside a function; move it into the function's body");
    }
  }

  // Without recursion, as generated expressions can be very deep.
  void check(const Stmt* body) {
    SmallVector<const Stmt*> pending{body};
    while (!pending.empty()) {
      const Stmt* statement = pending.pop_back_val();
      if (statement == nullptr) continue;
      if (marker_in(statement)) {
        report(diagnostics_, statement->getBeginLoc(),
               "a region marker in the place of a statement's body; put braces around the body, or "
               "move the marker before the statement");
      } else if (const auto* block = dyn_cast<CompoundStmt>(statement)) {
        if (seen_.insert(block).second) check_pairs(*block, pending);
      } else if (const auto* captured = dyn_cast<CapturedStmt>(statement)) {
        if (seen_.insert(captured).second) pending.push_back(captured->getCapturedStmt());
      } else {
        llvm::append_range(pending, statement->children());
      }
    }
  }

  void check_pairs(const CompoundStmt& block, SmallVectorImpl<const Stmt*>& others) {
    SmallVector<const Stmt*> open;
    for (const Stmt* labelled : block.body()) {
      const Stmt* statement = without_labels(labelled);
      const std::optional<Marker> marker = marker_in(statement);
      if (!marker) {
        others.push_back(statement);
      } else if (marker->begins) {
        open.push_back(statement);
      } else if (!open.empty()) {
        open.pop_back();
      } else {
        report(diagnostics_, statement->getBeginLoc(),
               "end_inst without a begin_inst in the same block; put both between the same braces");
      }
    }
    for (const Stmt* statement : open) {
      report(diagnostics_, statement->getBeginLoc(),
             "begin_inst without an end_inst in the same block; put both between the same braces");
    }
  }

  DiagnosticsEngine& diagnostics_;
  llvm::DenseSet<const Stmt*> seen_;  // a lambda's body is reached in two ways
};

class Action : public PluginASTAction {
 protected:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance& compiler,
                                                 StringRef /*file*/) override {
    // Gives the IR its source lines without -g, and the object file nothing.
    CodeGenOptions& options = compiler.getCodeGenOpts();
    if (options.getDebugInfo() == llvm::codegenoptions::NoDebugInfo) {
      options.setDebugInfo(llvm::codegenoptions::LocTrackingOnly);
    }
    return std::make_unique<PlacementCheck>(compiler.getDiagnostics());
  }

  bool ParseArgs(const CompilerInstance& /*compiler*/,
                 const std::vector<std::string>& /*arguments*/) override {
    return true;
  }

  ActionType getActionType() override { return AddBeforeMainAction; }
};

const PragmaHandlerRegistry::Add<BeginPragma> begin_pragma("begin_inst", "begins a region");
const PragmaHandlerRegistry::Add<EndPragma> end_pragma("end_inst", "ends a region");
const FrontendPluginRegistry::Add<Action> action("tierwise-regions", "checks region markers");

}  // namespace
}  // namespace tierwise::regions
