//! What is sent to Discord: messages with previews and mentions off, modals and the command menu.

use gateway::channel::{Field, Form, Input, MenuEntry};
use serde_json::{Value, json};
use serenity::all::{
    ButtonStyle, CommandOptionType, CreateActionRow, CreateAutocompleteResponse, CreateButton,
    CreateCommand, CreateCommandOption, CreateInputText, CreateModal, InputTextStyle,
    InteractionContext, MessageFlags,
};

use crate::card::{Key, Layout};
use crate::text::{clip, units};

pub const MOST_INPUTS: usize = 5;
const MOST_CHOICES: usize = 25;

/// Of a modal's title, and of an input's label.
const LONGEST_TITLE: usize = 45;

/// Of a placeholder, a choice, and a command's description.
const LONGEST_HINT: usize = 100;

/// It always names the buttons, so that an edit with none takes the old ones away.
pub fn message(layout: &Layout, flags: MessageFlags) -> Value {
    let rows = layout.rows.iter().enumerate().map(|(row, keys)| {
        let buttons = keys.iter().enumerate().map(|(column, key)| match key {
            Key::Open { label, url } => CreateButton::new_link(url.as_str()).label(label),
            Key::Tap { label, data } => {
                let is_first = row + column == 0;
                let style = if is_first { ButtonStyle::Primary } else { ButtonStyle::Secondary };
                CreateButton::new(data).label(label).style(style)
            }
        });
        CreateActionRow::Buttons(buttons.collect())
    });
    json!({
        "content": layout.markup,
        "components": rows.collect::<Vec<_>>(),
        "flags": flags | MessageFlags::SUPPRESS_EMBEDS,
        "allowed_mentions": {"parse": []},
    })
}

pub fn modal(form: &Form) -> CreateModal {
    let rows = form.fields.iter().map(input).map(CreateActionRow::InputText);
    CreateModal::new(&form.data, clip(&form.title, LONGEST_TITLE)).components(rows.collect())
}

/// serenity cannot read a menu back from a modal, so a choice is typed, with the options as its hint.
fn input(field: &Field) -> CreateInputText {
    let label = clip(&field.label, LONGEST_TITLE);
    let mut input =
        CreateInputText::new(InputTextStyle::Short, label, &field.name).required(field.required);
    let hint = match &field.input {
        Input::Choice(options) => Some(options.join(", ")),
        Input::Text | Input::Password => field.hint.clone(),
    };
    if let Some(hint) = hint {
        input = input.placeholder(clip(&hint, LONGEST_HINT));
    }
    if field.value.is_empty() { input } else { input.value(&field.value) }
}

/// A value is never cut, since it would then name something else.
pub fn choices(choices: &[(String, String)]) -> CreateAutocompleteResponse {
    let usable = choices.iter().filter(|(_, value)| units(value) <= LONGEST_HINT);
    usable.take(MOST_CHOICES).fold(CreateAutocompleteResponse::new(), |all, (label, value)| {
        all.add_string_choice(clip(label, LONGEST_HINT), value)
    })
}

pub fn command(entry: &MenuEntry) -> CreateCommand {
    let about = clip(entry.about, LONGEST_HINT);
    let option = entry.argument.map(|name| {
        CreateCommandOption::new(CommandOptionType::String, name.to_lowercase(), &about)
            .set_autocomplete(true)
    });
    CreateCommand::new(entry.name)
        .description(about)
        .contexts(vec![InteractionContext::Guild, InteractionContext::BotDm])
        .set_options(option.into_iter().collect())
}
